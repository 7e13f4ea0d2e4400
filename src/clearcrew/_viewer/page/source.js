// Where answers come from: the server or, in an exported file, the file itself.

const embedded = JSON.parse(document.getElementById("embedded").textContent);

async function ask(name, query = {}) {
  const answer = embedded ? fromFile(name, query) : await fromServer(name, query);
  if (!answer || answer.problem) throw new Error(answer?.problem ?? "This file does not have that.");
  return answer;
}

async function fromServer(name, query) {
  const token = new URLSearchParams(location.search).get("token");
  const response = await fetch(`/api/${name}?${new URLSearchParams({ ...query, token })}`).catch(() => null);
  if (!response || response.status === 403) throw new Error("The viewer has stopped. Run `clearcrew view` again.");
  return response.json();
}

function fromFile(name, { run, ...query }) {
  return name === "follow" ? followInFile(query.phrase) : embedded.answers[[name, ...Object.values(query)].join("/")];
}

function followInFile(phrase) {
  const { inputs, works, calls, conversations, answer, texts } = embedded.wording;
  const forms = (embedded.wording.forms ??= texts.map(searchable));
  const pattern = termPattern(phrase);
  const holds = forms.map((form) => pattern.test(form));
  const fate = ({ status, given, output }) => {
    if (status === "skipped") return "skipped";
    if (!given.some((n) => holds[n])) return holds[output] ? "wrote" : "never saw";
    return holds[output] ? "kept" : output == null ? "unfinished" : "dropped";
  };
  const seen = calls.filter((call) => conversations[call.conversation].slice(0, call.length).some((n) => holds[n]));
  const fates = Object.fromEntries(works.map((work) => [work.id, fate(work)]));
  for (const work of excusedLabels(works, fates, holds[answer])) fates[work.id] = "labelled";
  const first = [...Object.values(inputs), ...texts.keys()].find((n) => holds[n]);
  return {
    inputs: Object.keys(inputs).filter((name) => holds[inputs[name]]),
    fates,
    quote: first == null ? null : quoteOf(pattern, texts[first]),
    near_miss: first == null ? nearMiss(phrase, texts, forms) : null,
    calls: seen.slice(0, 100),
    seen_by: seen.length,
    in_answer: holds[answer],
  };
}

function nearMiss(phrase, texts, forms) {
  const bare = phrase.trim().replace(/^\*+|\*+$/g, "");
  for (const suggestion of [`${bare}*`, `*${bare}`, `*${bare}*`]) {
    const pattern = termPattern(suggestion);
    const n = forms.findIndex((form) => pattern.test(form));
    if (n >= 0) return { quote: quoteOf(pattern, texts[n]), suggestion };
  }
  return null;
}

// The labels that left the phrase out and are not to blame, by the rules of _analysis/blame.py.
function excusedLabels(works, fates, inAnswer) {
  const byId = new Map(works.map((work) => [work.id, work]));
  const hasReceived = (work) => ["kept", "dropped", "unfinished"].includes(fates[work.id]);
  const lacking = (work) => work.receivers.map((id) => byId.get(id)).filter((later) => !hasReceived(later));
  const deprivedBy = (some) => {
    const deprived = new Set(some.flatMap(lacking));
    for (const work of deprived) lacking(work).forEach((later) => deprived.add(later)); // it grows
    return [...deprived];
  };
  const dropped = works.filter((work) => fates[work.id] === "dropped");
  const labels = new Set(dropped.filter((work) => work.gave_label));
  const latest = [works.findLast(hasReceived), works.findLast((work) => hasReceived(work) && !labels.has(work))];
  const isLast = (work) => (work.kind === "call" ? latest.includes(work) : !work.receivers.length && !work.redone);
  const suspects = dropped.filter((work) => lacking(work).length || (isLast(work) && !inAnswer));
  const byProse = new Set(deprivedBy(dropped.filter((work) => !work.gave_label)));
  const isOnlyWay = (label) => deprivedBy([label]).some((work) => work.is_writer && !work.gave_label && !byProse.has(work));
  let blamed = suspects.filter((work) => !work.gave_label || isOnlyWay(work));
  if (!blamed.length && !inAnswer && !Object.values(fates).includes("unfinished")) {
    const nearest = suspects.filter((work) => [work, ...deprivedBy([work])].some((each) => each.is_writer));
    blamed = nearest.length ? nearest : suspects;
  }
  blamed.forEach((work) => labels.delete(work));
  return labels;
}
