// The list of cases. The address holds the view, so that a reload, a link and Back all show the same.
// Only a page of cases is in the document, so 10,000 filter at once.

const PAGE = 50;
const MOST_PRINTED = 500;
const ORDER = ["broken", "error", "flaky", "fixed", "failing", "new", "passing"];
// A preference belongs to a pair, so a side's own outcome does not know of it.
const AS_JUDGED = { worse: { status: "fail", isWorse: true }, swayed: { status: "fail", isWorse: true }, overruled: { overruled: true } };
const KEYS = ["comparison", "category", "status", "changed", "search", "case"];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rowsByComparison = [];
let view = {};
let rows = [];
let matching = [];
let shown = 0;

function rowsOf(comparison) {
  const [broken, dismissed, fixed, fresh, flaky, changed] = ["broken", "dismissed", "fixed", "new", "flaky", "changed"].map(
    (key) => new Map(comparison[key].map((n, rank) => [n, rank])),
  );
  const rows = data.cases.map((about, n) => {
    const sides = [comparison.before, comparison.after]
      .filter((side) => side !== null)
      .map((side, at) => ({ ...data.sides[side], label: comparison.headings[at], outcome: data.sides[side].outcomes[n] }))
      .filter((side) => side.outcome);
    const preference = comparison.preferences[n];
    const later = sides.at(-1);
    if (preference) later.outcome = { ...later.outcome, ...AS_JUDGED[preference[0]] };
    if (n in comparison.unjudged) later.outcome = asUnjudged(later.outcome, comparison.unjudged[n]);
    const now = { pass: "passing", fail: "failing", error: "error" }[later.outcome.status];
    let state = now;
    if (fresh.has(n)) state = "new";
    if (fixed.has(n)) state = "fixed";
    if (broken.has(n)) state = dismissed.has(n) ? "flaky" : "broken";
    if (sides.some((side) => side.outcome.status === "error")) state = "error";
    const states = [
      state,
      state !== "flaky" && flaky.has(n) && "flaky",
      state === "failing" && comparison.known.includes(about.category) && "known failure",
      sides.some((side) => side.outcome.overruled) && "overruled",
      about.heldOut && "held out",
    ].filter(Boolean);
    const [run, recheck] = [comparison.runs[n], comparison.rechecks[n]];
    return { about, sides, states, found: [now, ...states], run, recheck, preference, isChanged: changed.has(n), rank: broken.get(n) ?? n };
  });
  return rows.sort((a, b) => ORDER.indexOf(a.states[0]) - ORDER.indexOf(b.states[0]) || a.rank - b.rank);
}

// Without its name, a reply cannot be overruled.
function asUnjudged({ name, status, failures = [], ...rest }, why) {
  return { ...rest, status: status === "pass" ? "error" : status, failures: [...failures, ["compare", why, null]] };
}

function searchText({ about, sides, preference }) {
  const given = [about.vars, about.history.map(([, text]) => text), about.queries, about.attachments.flat().map(([path]) => path)];
  const said = sides.map(({ outcome: { replies, calls, failures = [], opinions = [], review } }) => [
    replies,
    calls,
    failures.map(([check, message]) => [check, message]),
    opinions.map(([criterion, , reason]) => [criterion, reason]),
    review,
  ]);
  return [about.title, about.category, about.mode, about.tags, given, said, preference?.[1]].flat(Infinity).join("\n").toLowerCase();
}

function showMore() {
  byId("cases").append(...matching.slice(shown, shown + PAGE).map(card));
  shown = Math.min(shown + PAGE, matching.length);
  byId("more").hidden = shown === matching.length;
  const [found, all] = [matching.length, rows.length].map((count) => count.toLocaleString("en"));
  byId("count").textContent = (found === all ? all : `${found} of ${all}`) + (shown < matching.length ? `, the first ${shown} shown` : "");
}

// A suite's name stands in the address without a value.
function addressOf(wanted) {
  const suite = [...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => !value).map(([name]) => encodeURIComponent(name));
  const pairs = KEYS.filter((key) => wanted[key]).map((key) => `${key}=${encodeURIComponent(wanted[key])}`);
  return `#${[...suite, ...pairs].join("&")}`;
}

function show(wanted) {
  view = wanted;
  const chosen = Math.max(data.comparisons.findIndex(({ name }) => name === view.comparison), 0);
  for (const section of document.querySelectorAll("[data-comparison]")) section.hidden = section.dataset.comparison !== String(chosen);
  // An app's card names the lines of its own requests, and one case may not have sent the others.
  for (const part of document.querySelectorAll(".of-all-cases")) part.hidden = Boolean(view.case);
  rows = rowsByComparison[chosen] ??= rowsOf(data.comparisons[chosen]);
  byId("comparison").value = chosen;
  byId("category").value = data.categories.includes(view.category) ? data.categories.indexOf(view.category) : "";
  byId("status").value = view.status ?? "";
  byId("changed").checked = Boolean(view.changed);
  byId("changed").parentNode.hidden = !view.changed && !data.comparisons[chosen].changed.length;
  byId("search").value = view.search ?? "";
  const present = new Set(rows.flatMap((row) => row.found));
  for (const option of byId("status").options) option.disabled = Boolean(option.value) && !present.has(option.value);
  const search = (view.search ?? "").trim().toLowerCase();
  matching = rows.filter(
    (row) =>
      (!view.case || row.about.id === view.case) &&
      (!view.category || row.about.category === view.category) &&
      (!view.status || row.found.includes(view.status)) &&
      (!view.changed || row.isChanged) &&
      (!search || (row.text ??= searchText(row)).includes(search)),
  );
  shown = 0;
  byId("all").hidden = matching.length === rows.length;
  byId("cases").replaceChildren(matching.length ? "" : element("p", "about", "No case matches."));
  showMore();
}

function showAddress() {
  show(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  if (view.case) revealList();
}

function revealList(focused = "list") {
  byId(focused).focus({ preventScroll: true });
  byId("list").scrollIntoView();
}

function go(wanted, how = "pushState") {
  show(wanted);
  history[how](null, "", addressOf(wanted));
}

function readControls({ target }) {
  const wanted = {
    comparison: byId("comparison").value > 0 && data.comparisons[byId("comparison").value].name,
    category: data.categories[byId("category").value],
    status: byId("status").value,
    changed: byId("changed").checked && "yes",
    search: byId("search").value,
  };
  go(wanted, target.id === "search" && view.search ? "replaceState" : "pushState");
}

// For a cell, a point or a version's row: the comparison that has this side, if possible as the later one.
function showCasesOf({ side, category }) {
  const having = (role) => data.comparisons.find((comparison) => data.sides[comparison[role]]?.label === side);
  goToList({ comparison: (having("after") ?? having("before"))?.name, category });
}

function goToList(wanted) {
  go(wanted);
  revealList();
}

for (const id of ["comparison", "category", "status", "changed", "search"]) byId(id).addEventListener("input", readControls);
byId("skip").addEventListener("click", (event) => {
  event.preventDefault(); // the address holds the view
  revealList("category");
});
// Both buttons move or vanish, so the focus goes on to what they brought.
byId("more").addEventListener("click", () => {
  const last = byId("cases").lastChild;
  showMore();
  last.nextSibling.querySelector("a").focus();
});
byId("all").addEventListener("click", () => goToList({ comparison: view.comparison }));
for (const chooser of document.querySelectorAll("[data-side]")) {
  chooser.addEventListener("click", () => showCasesOf(chooser.dataset));
  if (chooser instanceof SVGElement) chooser.addEventListener("keydown", ({ key }) => key === "Enter" && showCasesOf(chooser.dataset));
}
for (const link of document.querySelectorAll("[data-changed], [data-case]")) {
  link.addEventListener("click", () => goToList({ comparison: view.comparison, ...link.dataset }));
}
addEventListener("popstate", showAddress);
addEventListener("pageshow", showAddress); // browsers put controls back as they were left, whatever the address says
addEventListener("beforeprint", () => {
  for (const pairs of document.querySelectorAll(".pairs")) pairs.open = true;
  while (shown < Math.min(matching.length, MOST_PRINTED)) showMore();
});
showAddress();
