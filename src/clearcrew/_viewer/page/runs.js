// The list of runs, which is also where a second run is picked for a comparison.

const STATUSES = ["ok", "degraded", "failed", "paused", "queued", "running", "cancelled", "interrupted", "crashed"];

async function runsView(at) {
  const found = await ask("runs", { search: at.search ?? "", status: at.status ?? "", before: at.before ?? "" });
  return { data: found, live: true, build: () => runsPage(at, found) };
}

function runsPage(at, { journal, runs, older }) {
  if (!runs.length && !at.search && !at.status && !at.before) {
    return h("div.empty", null,
      h("h1", null, "No runs yet"),
      h("p", null, "Start a crew, and it will appear here as it runs."),
      h("pre", null, "clearcrew run your_crew.py"),
      h("p.faint", null, `Watching ${journal}`));
  }
  const refine = (change) => move({ ...at, before: "", ...change });
  const options = ["", ...STATUSES].map((s) => h("option", { value: s, selected: s === (at.status ?? "") }, s || "Any status"));
  const rows = runs.map((run) => {
    const to = at.against ? { run: at.against, tab: "compare", other: run.run_id } : { run: run.run_id };
    return [
      h("a.pick", { href: address(to), id: `run-${run.run_id}` }, h("b", null, run.name), " ", h("code", null, run.run_id.slice(0, 16))),
      status(run.status), when(run.started_at), duration(run.ms), number(run.calls), number(tokens(run)), dollars(run.usd),
      run.findings ? h("span.badge.facts", null, number(run.findings)) : "",
    ];
  });
  return h("div.page", null,
    h("h1", null, at.against ? "Pick a run to compare with" : "Runs"),
    h("div.controls", null,
      searchBox("Search names, ids, inputs and answers", at.search, (search) => refine({ search })),
      h("select", { id: "status", "aria-label": "Status", onchange: (e) => refine({ status: e.target.value }) }, options)),
    rows.length ? table(["Run", "Status", "Started", ">Time", ">Calls", ">Tokens", ">Cost", ">Findings"], rows) : h("p.faint", null, "No run matches."),
    h("div.pager", null, at.before && link({ ...at, before: "" }, "← Newest"), older && link({ ...at, before: older }, "Older →")));
}
