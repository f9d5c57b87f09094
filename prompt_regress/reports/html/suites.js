"use strict";
// Only one suite is in the document at a time, so that its ids are unique. The address starts with its name.
{
  const first = document.getElementById("suite");
  const named = () => [...new URLSearchParams(location.hash.slice(1))].find(([, value]) => !value)?.[0];
  const all = [first, ...[...document.querySelectorAll("template")].map(({ content }) => content.firstChild)];
  const chosen = () => all.find((one) => one.dataset.name === named()) ?? first;
  const suite = chosen();
  if (suite !== first) first.replaceWith(suite);
  const reveal = () => {
    suite.focus({ preventScroll: true });
    suite.scrollIntoView();
  };
  for (const row of document.querySelectorAll(".summary [data-name]")) {
    if (row.dataset.name === suite.dataset.name) row.ariaCurrent = "true";
    // The address changes first, so that Back returns to the summary.
    row.querySelector("a")?.addEventListener("click", () => setTimeout(reveal));
  }
  addEventListener("hashchange", () => chosen() !== suite && location.reload());
  if (named()) addEventListener("pageshow", () => setTimeout(() => view.case || reveal()));
}
