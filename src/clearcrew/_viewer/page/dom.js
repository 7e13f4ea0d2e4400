// Building the page. Every string becomes a text node, so nothing from a run is ever read as markup.

function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const isSvg = ["svg", "path", "g", "rect", "text", "title"].includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === "style") for (const [property, to] of Object.entries(value)) node.style.setProperty(property, to);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(9).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

// All of the page's state is in its address.
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (to) => "#" + new URLSearchParams(Object.entries(to).filter(([, value]) => value));
const link = (to, ...children) => h("a", { href: address(to) }, ...children);

function move(to) {
  history.replaceState(null, "", address(to));
  draw();
}

const number = (value) => (value == null ? "–" : value.toLocaleString("en"));
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const dollars = (usd) => (usd == null ? "–" : "$" + usd.toFixed(usd >= 1 || !usd ? 2 : 4));
const tokens = (row) => (row.input_tokens == null ? null : row.input_tokens + row.output_tokens);
const when = (date) => new Date(date).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const status = (word) => h(`span.status.${word.replace(/\W/g, "")}`, null, word);

function duration(ms) {
  if (ms == null) return "";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60000).toFixed(1)} min`;
}

// A heading that starts with ">" makes its column one of numbers.
function table(headings, rows) {
  const kind = (n) => (headings[n].startsWith(">") ? ".number" : "");
  const head = h("tr", null, headings.map((text, n) => h(`th${kind(n)}`, null, text.replace(">", ""))));
  const body = rows.map((cells) => h("tr", null, cells.map((cell, n) => h(`td${kind(n)}`, null, cell))));
  return h("div.scrolls", null, h("table", null, h("thead", null, head), h("tbody", null, body)));
}

function searchBox(label, value, change) {
  let timer;
  const oninput = (event) => {
    clearTimeout(timer);
    timer = setTimeout(change, 200, event.target.value);
  };
  return h("input", { id: "search", type: "search", placeholder: label, "aria-label": label, value, oninput });
}

// A long text comes in pieces, each on request.
function longText(run, { text, left, more }) {
  const SHOWN = 80000;
  const waiting = text.length > SHOWN ? { text: text.slice(SHOWN), left, more } : null;
  const rest = left + (waiting?.text.length ?? 0);
  const onclick = async ({ target }) => {
    target.disabled = true;
    target.replaceWith(...longText(run, waiting ?? (await ask("text", { run, ...more }))));
  };
  return [text.slice(0, SHOWN), ...(rest ? [h("button.more", { onclick }, `Show more (${number(rest)} characters left)`)] : [])];
}
