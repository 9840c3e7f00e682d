// The parts of report.html that are the same for every sweep. No user's text ever enters them.
#pragma once

#include <string_view>

namespace reel::sweeps {

constexpr std::string_view page_head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 1240px; margin: 2rem auto; padding: 0 1.5rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.1rem; margin: 2rem 0 .6rem; }
.note, dt, small { color: #5c5c5c; }
p { margin: .4rem 0; }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2.2rem; margin: 0 0 .8rem; }
dt { font-size: .85rem; }
dd { margin: 0; font-weight: 600; }
.command { display: flex; align-items: start; gap: 1rem; padding: .7rem .9rem;
           background: #f4f5f7; border-radius: 6px; }
pre { flex: 1; margin: 0; white-space: pre-wrap; font-size: .88rem; }
#copy { flex: none; cursor: pointer; }
.scroll { overflow: auto; max-height: 75vh; width: fit-content; max-width: 100%;
          border: 1px solid #ddd; border-radius: 6px; }
table { border-collapse: separate; border-spacing: 0; font-size: .88rem;
        font-variant-numeric: tabular-nums; }
th, td { padding: .28rem .6rem; text-align: right; white-space: pre; border-bottom: 1px solid #eee;
         unicode-bidi: isolate; }
th { position: sticky; top: 0; background: #f4f5f7; cursor: pointer; user-select: none; }
th button { all: unset; }
th button:focus-visible { outline: 2px solid #247ab4; }
th button::after { content: " ↕"; color: #aaa; }
th[aria-sort=ascending] button::after { content: " ↑"; color: inherit; }
th[aria-sort=descending] button::after { content: " ↓"; color: inherit; }
td small { color: inherit; opacity: .75; }
.text { text-align: left; }
svg { display: block; fill: none; stroke: #247ab4; stroke-width: 1.4; stroke-linecap: round; }
img { max-width: 100%; }
</style>
)html";

// A cell sorts by its data-number, or else by its text. Those without either stay at the bottom.
constexpr std::string_view page_script = R"html(<script>
const collator = new Intl.Collator(undefined, {numeric: true});
const body = document.querySelector("tbody");
const ranked = body ? [...body.rows] : [];

function sortBy(header) {
  const first = header.dataset.first ?? "ascending";
  const other = first === "ascending" ? "descending" : "ascending";
  const order = header.getAttribute("aria-sort") === first ? other : first;
  document.querySelector("[aria-sort]").removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);

  const byText = header.classList.contains("text");
  const keyed = ranked.map(row => {
    const cell = row.cells[header.cellIndex];
    const key = byText ? cell.textContent : parseFloat(cell.dataset.number);
    return {row, key, missing: key === "" || Number.isNaN(key)};
  });
  const sign = order === "ascending" ? 1 : -1;
  keyed.sort((a, b) => a.missing || b.missing ? a.missing - b.missing
      : sign * (byText ? collator.compare(a.key, b.key) : a.key - b.key));
  body.replaceChildren(...keyed.map(each => each.row));
}
for (const button of document.querySelectorAll("th button")) {
  button.parentElement.addEventListener("click", () => sortBy(button.parentElement));
}

document.querySelector("#copy")?.addEventListener("click", async ({target}) => {
  const command = document.querySelector("pre");
  getSelection().selectAllChildren(command);
  await navigator.clipboard?.writeText(command.textContent).then(
      () => { target.textContent = "Copied"; }, () => {});
});
</script>
</html>
)html";

}  // namespace reel::sweeps
