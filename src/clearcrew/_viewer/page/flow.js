// Who was handed what, and where a phrase was lost.

const NODE = { width: 152, height: 54, across: 212, down: 76 };

async function flowView(at, head) {
  const run = head.run_id;
  const [graph, trail] = await Promise.all([ask("flow", { run }), at.phrase?.trim() ? ask("follow", { run, phrase: at.phrase }) : null]);
  return { data: [graph, trail], build: () => flowPage(at, head, graph, trail) };
}

function flowPage(at, head, graph, trail) {
  const run = head.run_id;
  const { nodes, edges } = laidOut(graph, trail);
  const size = (axis, room) => Math.max(...nodes.map((node) => node[axis])) + room + 4;
  const lost = edges.filter((edge) => edge.fate === "lost");
  return h("div.page", null,
    h("div.controls", null,
      searchBox("Follow a phrase through the run", at.phrase, (phrase) => move({ ...at, phrase })),
      head.watch.length > 0 && h("span.faint", null, "Watched:"),
      head.watch.map((phrase) => link({ ...at, phrase }, phrase))),
    h("p.verdict", { role: "status" }, verdict(trail, lost)),
    trail?.quote && h("p.faint.quote", null, `Found as “${trail.quote}”`),
    h("div.scrolls", null, h("div.graph", { style: { width: `${size("x", NODE.width)}px`, height: `${size("y", NODE.height)}px` } },
      h("svg", { "aria-hidden": "true" }, edges.map(edgePath)),
      nodes.map((node) => nodeBox(run, node)))),
    graph.total > graph.hand_offs.length && h("p.faint", null, `The first ${graph.hand_offs.length} of ${number(graph.total)} hand-offs. \`clearcrew follow\` has them all.`),
    trail?.seen_by > 0 && [
      h("h3", null, `Seen by ${counted(trail.seen_by, "call")}`),
      table(["Agent", "Task", "Call"], trail.calls.map((c) => [c.agent ?? (c.purpose === "summary" ? "summary" : "code"), c.task ?? "", link({ run, span: c.span_id }, `Call ${c.call}`)])),
    ]);
}

function verdict(trail, lost) {
  if (!trail) return "Arrows carry text verbatim. Type a phrase to see who saw it. This matches whole words, not meaning, or a stem such as regulat*.";
  if (trail.near_miss) return `It is only inside a longer word: “${trail.near_miss.quote}”. To match that too, follow ${trail.near_miss.suggestion}`;
  if (trail.in_answer) return "It reached the answer." + (lost.length ? " Some tasks never saw it." : "");
  const names = (end) => [...new Set(lost.map((edge) => edge[end].name))].join(", ");
  if (lost.length) return `It was lost at ${names("from")}, and never reached ${names("to")}.`;
  return trail.inputs.length || trail.seen_by ? "It is not in the answer." : "That text is nowhere in this run.";
}

// Each node stands one column after the last that feeds it.
function laidOut(graph, trail) {
  const inputs = graph.sources.map((s) => ({ ...s, fate: trail && (trail.inputs.includes(s.name) ? "has it" : "lacks it") }));
  const works = graph.hand_offs.map((work) => ({ ...work, span: work.id, fate: work.status === "skipped" ? "skipped" : trail?.fates[work.id] }));
  const answer = { id: "answer", kind: "answer", name: "the answer", fate: trail && (trail.in_answer ? "has it" : "lacks it") };
  const ends = works.filter((work) => work.status === "ok" && !work.redone && work.kind !== "compaction" && !graph.edges.some((edge) => edge.from === work.id));
  const nodes = [...inputs, ...works, answer];
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const edges = [...graph.edges, ...ends.slice(-1).map((work) => ({ from: work.id, to: "answer" }))]
    .filter((edge) => byId.has(edge.from))
    .map((edge) => ({ from: byId.get(edge.from), to: byId.get(edge.to) }));
  const column = (node) => {
    if (node.column == null) {
      node.column = node.kind === "input" ? 0 : 1; // set first, so that a cycle ends
      node.column = Math.max(node.column, ...edges.filter((edge) => edge.to === node).map((edge) => column(edge.from) + 1));
    }
    return node.column;
  };
  nodes.forEach(column);
  answer.column = Math.max(...nodes.map((node) => (node === answer ? 0 : node.column))) + 1;
  const filled = [];
  const isLeap = (edge) => edge.to.column - edge.from.column > 1;
  for (const node of nodes) {
    filled[node.column] = (filled[node.column] ?? -1) + 1;
    node.x = (node.column - (inputs.length ? 0 : 1)) * NODE.across + 2;
    node.y = filled[node.column] * NODE.down + (edges.some(isLeap) ? 56 : 4);
  }
  for (const edge of edges) {
    const isDeprived = ["never saw", "lacks it"].includes(edge.to.fate);
    edge.leaps = isLeap(edge);
    edge.fate = ["has it", "kept", "wrote"].includes(edge.from.fate) ? "carries" : edge.from.fate === "dropped" && isDeprived ? "lost" : "";
  }
  return { nodes, edges };
}

function edgePath({ from, to, fate, leaps }) {
  const [x1, y1, x2, y2] = [from.x + NODE.width, from.y + NODE.height / 2, to.x - 2, to.y + NODE.height / 2];
  const top = Math.min(from.y, to.y) - Math.min(4 + 10 * (to.column - from.column), 48) * (Math.min(from.y, to.y) < NODE.down ? 1 : 0.4);
  const d = leaps
    ? `M${x1},${y1} C${x1 + 30},${y1} ${x1 + 10},${top} ${x1 + 56},${top} H${x2 - 56} C${x2 - 10},${top} ${x2 - 40},${y2} ${x2 - 6},${y2}`
    : `M${x1},${y1} C${x1 + 32},${y1} ${x2 - 32},${y2} ${x2 - 6},${y2}`;
  return h(`g.edge.${fate}`, null,
    h("path", { d }),
    h("path.tip", { d: `M${x2 - 8},${y2 - 4} l8,4 l-8,4 z` }),
    fate === "lost" && h("text", { x: (x1 + x2) / 2, y: leaps ? top - 6 : (y1 + y2) / 2 + 18 }, "lost"));
}

function nodeBox(run, node) {
  const style = { left: `${node.x}px`, top: `${node.y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` };
  const under = ["dropped", "kept", "wrote", "never saw", "labelled"].includes(node.fate) ? `${node.fate} it` : node.fate;
  return h(`a.node.${node.kind}.${(node.fate ?? "").replace(" ", "-")}`, { href: address({ run, span: node.span }), style, title: node.name },
    h("b", null, node.kind === "merge" ? "merge" : node.name), h("span", null, under || node.agent || (node.kind === "input" && "input")));
}
