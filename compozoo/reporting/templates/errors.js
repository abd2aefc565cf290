// The searchable list. Users' text enters the page only as text nodes.
"use strict";
const PAGE = 25;
const GOLD_HIGHER = "gold scored higher";
const part = (name) => document.getElementById(`errors-${name}`);
const runs = JSON.parse(part("data").textContent);
let limit = PAGE;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function marked(text, spans, className) {
  const tokens = text.split(" ");
  const line = element("code", "");
  let done = 0;
  for (const [start, end] of spans.filter(([start, end]) => end > start)) {
    const wrong = element("mark", className, tokens.slice(start, end).join(" "));
    line.append(tokens.slice(done, start).join(" "), " ", wrong, " ");
    done = end;
  }
  line.append(tokens.slice(done).join(" "));
  return line;
}

function entry(error) {
  const margin = error.margin === null ? "" : `log P(gold) - log P(output) = ${error.margin}`;
  const about = [`row ${error.row}`, error.kind, error.category, margin].filter(Boolean).join(" · ");
  return element(
    "div", "error",
    element("span", "note about", about),
    element("span", "note", "source"), element("code", "", error.source),
    element("span", "note", "gold"), marked(error.gold, error.edits.map((edit) => edit.slice(0, 2)), "missing"),
    element("span", "note", "output"), marked(error.output, error.edits.map((edit) => edit.slice(2)), "extra"),
  );
}

function matches(error) {
  const kind = part("kind").value;
  const category = part("category").value;
  const query = part("search").value.trim().toLowerCase();
  return (!kind || error.kind === kind || (kind === GOLD_HIGHER && error.margin > 0))
    && (!category || error.category === category)
    && [error.source, error.gold, error.output].some((text) => text.toLowerCase().includes(query));
}

function show() {
  const run = runs[part("run").selectedIndex];
  const found = run.errors.filter(matches);
  const sampled = run.errors.length < run.total ? `, a sample of all ${run.total.toLocaleString("en")}` : "";
  part("count").textContent =
    `${found.length.toLocaleString("en")} of ${run.errors.length.toLocaleString("en")} errors${sampled}.`;
  part("list").replaceChildren(...found.slice(0, limit).map(entry));
  part("more").hidden = found.length <= limit;
}

function offer(name, all, values) {
  const choices = [...new Set(values)].filter(Boolean).sort();
  part(name).append(new Option(all, ""), ...choices.map((value) => new Option(value, value)));
  part(name).hidden = choices.length === 0;
}

const errors = runs.flatMap((run) => run.errors);
part("run").append(...runs.map((run) => new Option(run.name)));
offer("kind", "every kind", errors.flatMap((error) => [error.kind, error.margin > 0 ? GOLD_HIGHER : ""]));
offer("category", "every category", errors.map((error) => error.category));
for (const name of ["search", "run", "kind", "category"]) {
  part(name).addEventListener("input", () => { limit = PAGE; show(); });
}
part("more").addEventListener("click", () => { limit += 4 * PAGE; show(); });
show();
