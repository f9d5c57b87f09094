"use strict";
// Only one suite is in the document at a time, so that its ids are unique. The address says which.
{
  const chosen = document.getElementById(`suite-${location.hash.slice(1)}`);
  if (chosen) document.getElementById("suite").replaceChildren(chosen.content);
  addEventListener("hashchange", () => location.reload());
}
