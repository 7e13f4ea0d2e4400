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
  const wanted = phrase.normalize("NFKC").toLowerCase().replace(/["`‘-‟]/g, "'").replace(/\s+/g, " ").replace(/ ?- ?/g, "-").trim();
  const holds = texts.map((text) => text.includes(wanted));
  const fate = ({ status, given, output }) => {
    if (status === "skipped") return "skipped";
    if (!given.some((n) => holds[n])) return holds[output] ? "wrote" : "never saw";
    return holds[output] ? "kept" : output == null ? "unfinished" : "dropped";
  };
  const seen = calls.filter((call) => conversations[call.conversation].slice(0, call.length).some((n) => holds[n]));
  return {
    inputs: Object.keys(inputs).filter((name) => holds[inputs[name]]),
    fates: Object.fromEntries(works.map((work) => [work.id, fate(work)])),
    calls: seen.slice(0, 100),
    seen_by: seen.length,
    in_answer: holds[answer],
  };
}
