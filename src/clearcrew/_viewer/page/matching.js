// `Term` of _matching.py, for an exported file, which has no server to ask. tests/terms.py holds both to the same cases.

const UNSPACED = "\\u0e00-\\u0e7f\\u3000-\\u30ff\\u3400-\\u9fff";
const WRAP = new RegExp(`(?<=[-${UNSPACED}]) | (?=[-${UNSPACED}])`, "g");
const UNBOUNDED = `[${UNSPACED}\\u0e80-\\u109f\\u1780-\\u17ff\\u{20000}-\\u{3ffff}\\u0590-\\u06ff\\u1100-\\u11ff\\uac00-\\ud7af\\ufe00-\\ufe0f]`;
const OF_WORD = `(?:\\p{Nd}|(?!${UNBOUNDED})[\\p{L}\\p{M}])`;
const NO_BREAK = "(?<=\\d)(?:\\.\\d|,\\d{1,3}(?!\\d))|(?<=\\d\\.)\\d|(?<=\\d,)\\d{1,3}(?!\\d)|(?<=n)'t\\b";
const WORD_EDGE = `(?!(?<=${OF_WORD})${OF_WORD}|${NO_BREAK.replaceAll("\\d", "\\p{Nd}")})`;
const CHARACTER = "\\\\+ud[89ab]\\w\\w\\\\+u\\w{4}|\\\\+u[0-9a-f]{4}|\\\\+.?|.";
const QUOTED_AROUND = 30;

function searchable(text) {
  return text
    .replace(/[\u00b2\u00b3\u00b9\u2070-\u2079\u2116\u2120\u2122]/g, " $& ")
    .replace(/\\+(?:u([0-9a-f]{4})|([nrtf]|(?=[a-z]))|)/gi, (_, code, space) => (code ? String.fromCharCode(parseInt(code, 16)) : space == null ? "" : " "))
    .normalize("NFKC").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ") // as near as it gets to folding case
    .replace(/["`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a]/g, "'")
    .replace(/\s+/g, " ").trim().replace(WRAP, "")
    .replace(/\[[-\d.,]+\]/g, (numbers) => numbers.replaceAll(",", ", "));
}

// A pattern for texts that are `searchable`.
function termPattern(text) {
  let phrase = searchable(text);
  const isOpenBefore = /^\*[^* ]/.test(phrase);
  if (isOpenBefore) phrase = phrase.slice(1);
  const isOpenAfter = /[^* ]\*$/.test(phrase);
  if (!phrase) return /(?!)/;
  return new RegExp((isOpenBefore ? "" : WORD_EDGE) + (isOpenAfter ? literal(phrase.slice(0, -1)) : withEndings(phrase) + WORD_EDGE), "u");
}

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

function withEndings(phrase) {
  if (/\p{Nd}$/u.test(phrase)) return literal(phrase) + "(?:\\.00?)?";
  if (!/\p{L}{2}$/u.test(phrase)) return literal(phrase);
  if (/[^aeiou]y$/.test(phrase)) return literal(phrase.slice(0, -1)) + "(?:ies|ys?)";
  return literal(phrase) + (/(?:[osxz]|[cs]h)$/.test(phrase) ? "(?:e?s)?" : "s?");
}

// The first match as it is written, with a few words around it.
function quoteOf(pattern, text) {
  const match = pattern.exec(searchable(text));
  if (!match) return null;
  const [start, end] = [match.index, match.index + match[0].length].map((at) => offsetAfter(text, sizeOf(match.input.slice(0, at))));
  let [before, after] = [text.slice(Math.max(start - QUOTED_AROUND, 0), start), text.slice(end, end + QUOTED_AROUND)];
  if (start > QUOTED_AROUND) before = "…" + before.replace(/^\S*\s+/, "");
  if (end + QUOTED_AROUND < text.length) after = after.replace(/\s+\S*$/, "") + "…";
  return (before + text.slice(start, end) + after).replace(/\s+/g, " ").trim();
}

const sizeOf = (text) => text.normalize("NFKD").replaceAll(" ", "").length;

function offsetAfter(text, size) {
  let at = 0;
  for (const most of [2000, 40, 1]) {
    for (const [piece] of text.slice(at).matchAll(new RegExp(`(?:${CHARACTER}){1,${most}}`, "gisu"))) {
      const passed = sizeOf(searchable(piece));
      if (passed > size) break;
      at += piece.length;
      size -= passed;
    }
  }
  return at;
}
