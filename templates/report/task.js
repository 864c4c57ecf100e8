function card(task, withPhase) {
  const blocked = !isClosed(task) && task.after.some((id) => tasks.get(id).phase !== "landed");
  const tags = [
    task.waiting && html("span", { class: "waiting" }, `waits for ${task.waiting}`),
    ...[`P${task.priority}`, withPhase && task.phase, blocked && "blocked", task.parent && "subtask", task.claimed_by,
      task.cost && dollars(task.cost)].filter(Boolean).map((text) => html("span", {}, text)),
  ];
  return html("a", { class: task.waiting ? "card waiting" : "card", href: `#task/${task.id}` },
    html("span", { class: "title" }, task.title), html("span", { class: "tags" }, tags));
}

function timeline(events) {
  const columns = [["When"], ["Signed by"], ["Event", "words"], ["Commit"]];
  const cells = ([id, time, kind, signer, detail, isVoid]) => {
    const name = data.signers[signer];
    const who = data.people.includes(name) && !isVoid ? html("b", { class: "good" }, name) : html("span", { class: "muted" }, name);
    const what = [html(isVoid ? "s" : "b", {}, kind), detail && ` ${detail}`, isVoid && html("div", { class: "bad" }, `void: ${isVoid}`)];
    return [moment(time), who, what, html("code", {}, id)];
  };
  return table(columns, events, cells, "timeline");
}

function evidence({ request, sections, excerpts }) {
  const item = ([text, detail, mark]) => html("li", {},
    mark && html("b", { class: mark === "shown" ? "good" : "bad" }, `${mark}: `), text,
    detail && html("div", { class: "muted" }, detail));
  const diffLine = (line) => html("div", { class: { "+": "good", "-": "bad" }[line[0]] ?? "" }, line);
  return html("section", { class: "evidence" },
    request && [html("h2", {}, "The request"), html("blockquote", {}, request)],
    sections.map(([title, items]) => [html("h2", {}, title), html("ul", {}, items.map(item))]),
    excerpts.map(([heading, diff]) => [html("p", {}, heading), html("pre", {}, diff.split("\n").map(diffLine))]));
}

function taskDetails(task) {
  const links = (ids) => ids.length && paged(html("div", {}), ids, (id) =>
    html("div", {}, taskLink(id), html("span", { class: "muted" }, ` ${tasks.get(id).phase}`)));
  const approval = ([person, what, event]) => html("div", {}, `${what}, by ${person} `, html("code", {}, event));
  const facts = [
    ["Phase", standing(task)],
    ["Workflow", task.workflow],
    ["Priority", `P${task.priority}`],
    ["Scope", task.scope?.join(", ") ?? "the whole tree"],
    ["Claimed by", task.claimed_by],
    ["Approved", task.approvals?.map(approval) ?? "by nobody"],
    ["Checks passed", task.checks?.join("; ")],
    ["Verdict", task.verdict],
    ["Cost", task.cost && dollars(task.cost)],
    ["Part of", task.parent && links([task.parent])],
    ["After", links(task.after)],
    ["Needed by", links(task.before)],
    ["Subtasks", links(task.children)],
  ];
  const close = html("form", { method: "dialog" }, html("button", { "aria-label": "Close" }, "✕"));
  return html("article", {},
    html("div", { class: "head" }, html("div", {}, html("h2", {}, task.title), html("span", { class: "id" }, task.id)), close),
    html("dl", {}, facts.filter(([, value]) => value).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
    neighbours(task).length && html("a", { href: `#graph/${task.id}` }, "Show in the graph"),
    task.remarks?.map((text) => html("blockquote", { class: "waiting" }, text)),
    task.evidence ? evidence(task.evidence) : task.text && html("blockquote", {}, task.text),
    task.ticks.some((tick) => tick[3] != null) && [html("h2", {}, "Scores by tick"), scoreChart(task.ticks)],
    html("h2", {}, "Timeline"), timeline(task.timeline));
}
