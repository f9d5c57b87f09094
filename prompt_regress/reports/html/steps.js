// An application's run, step by step. It opens where the two sides part, and a step is drawn when it is opened.

function run({ run, sides }) {
  if (!run) return null;
  const changed = run.changed.map(([mark, line]) => {
    const node = element(mark === "+" ? "ins" : "del", "", line);
    Object.assign(node.dataset, { mark, line: "" });
    return node;
  });
  const groups = [];
  run.steps.forEach((one, n) => {
    const isAside = n !== run.parting && (n < run.parting || !one.difference);
    const node = step(one, sides, n === run.parting);
    if (isAside && groups.at(-1)?.isAside) groups.at(-1).members.push([one, node]);
    else groups.push({ isAside, members: [[one, node]] });
  });
  return element(
    "div",
    "run",
    run.byCode && element("p", "cause", "The requests are the same as before, so the code is the cause."),
    changed.length && [element("div", "side", "What changed"), element("div", "diff", changed)],
    groups.map(({ members }) => (members.length === 1 ? members[0][1] : foldedSteps(members))),
  );
}

function foldedSteps(members) {
  const isCompared = members[0][0].sides.length === 2;
  const kind = members.some(([one]) => one.difference) ? "steps with the same replies" : isCompared ? "equal steps" : "steps";
  return element("details", "equal", element("summary", "", `${members.length} ${kind}`), members.map(([, node]) => node));
}

function step(one, sides, isParting) {
  const remark = [isParting && "the runs part here", one.difference].filter(Boolean).join(": ");
  const node = element("details", isParting ? "step parting" : "step", element("summary", "", one.title, remark && [" ", element("b", "", remark)]));
  const draw = () => node.children.length === 1 && node.append(...["request", "reply"].flatMap((part) => stepPart(one, sides, part)));
  node.addEventListener("toggle", draw);
  if (isParting) {
    draw();
    node.open = true;
  }
  return node;
}

function stepPart(one, sides, part) {
  const lines = one.sides.map((side) => (side?.[part] ?? []).flatMap((n) => data.texts[n].split("\n")).map((line) => `${line}\n`));
  if (!lines.some((some) => some.length)) return [];
  const isCompared = one.sides.length === 2 && one.sides.every(Boolean);
  const differ = isCompared ? differences(...lines) : [[], []];
  const columns = one.sides.map((side, n) => {
    const { label } = sides.at(n - one.sides.length);
    if (!side) return element("div", "", part === "request" && element("div", "side", `${label}: ${n ? one.difference : "no such step"}`));
    const text = element("pre", isCompared ? "compared" : "", marked(lines[n], differ[n], isCompared));
    return element("div", isCompared ? ["before", "after"][n] : "", element("div", "about", `${label}: ${part}`), text);
  });
  return [element("div", `replies ${part}`, columns)];
}
