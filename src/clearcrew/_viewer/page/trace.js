// A run's tree and timeline, beside the selected span.

async function traceView(at, head) {
  const run = head.run_id;
  const span = await ask("span", { run, id: at.span ?? head.first });
  const page = Number(at.page ?? span.page);
  const lastPage = Math.floor((span.length - 1) / span.page_size);
  const [rows, messages] = await Promise.all([
    ask("rows", { run, page }),
    span.length ? ask("messages", { run, conversation: span.conversation, page: lastPage }) : [],
  ]);
  const build = () => h("div.split", null, treePane(head, rows, span, page), detailPane(run, span, messages, lastPage));
  return { data: [rows, span], build };
}

function spanTitle({ kind, name, call, agent }) {
  if (kind === "call") return `Call ${call}`;
  return kind === "decision" ? `${agent ?? "router"}: ${name}` : kind === "delegation" ? `→ ${name}` : name;
}

function treePane(head, { rows, start, size }, selected, page) {
  const turn = (by, label) => link({ run: head.run_id, span: selected.span_id, page: String(page + by) }, label);
  const pager = head.spans > size && h("div.pager", null,
    page > 0 && turn(-1, "← Earlier"),
    h("span.faint", null, `Spans ${number(start + 1)} to ${number(start + rows.length)} of ${number(head.spans)}`),
    start + size < head.spans && turn(1, "Later →"));
  return h("nav.tree", { id: "tree", "aria-label": "Spans" }, pager, rows.map((row) => treeRow(head, row, row.span_id === selected.span_id)));
}

function treeRow(head, row, isSelected) {
  const share = (ms) => `${(100 * ms) / (head.extent || 1)}%`;
  const aside = { task: row.agent, call: row.name, tool: row.arguments, approval: row.arguments }[row.kind];
  const href = address({ run: head.run_id, span: row.span_id });
  return h(`a.row.pick.${row.status}`, { href, id: `span-${row.span_id}`, "aria-current": isSelected && "true", tabindex: isSelected ? 0 : -1 },
    h("span.label", { style: { "padding-left": `${Math.min(row.level, 12) * 14}px` } },
      h("span.line", null,
        h(`span.dot.${row.kind}`, { title: row.kind }),
        h("span.name", null, spanTitle(row)),
        !["ok", "degraded"].includes(row.status) && status(row.status),
        row.retries > 0 && h("span.badge.recovered", null, `retried ×${row.retries}`),
        row.findings.map((finding) => h(`span.badge.${finding.standing}`, null, finding.code)),
        h("span.aside", null, aside)),
      ["decision", "delegation"].includes(row.kind) && h("span.reason", null, row.reason)),
    h("span.track", null, row.status !== "skipped" &&
      h(`span.bar.${row.kind}`, { style: { left: share(row.start), width: share(row.ms ?? head.extent - row.start) } })),
    h("span.time", null, row.status === "skipped" ? "" : duration(row.ms)));
}
