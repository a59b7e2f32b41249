// The summary table. Only one page of its rows is in the document at a time.

const HEADS = [
  ["Name", "In the program's order, until you sort"],
  ["Mean", "The posterior mean"],
  ["MCSE", "The Monte Carlo standard error: how far the mean would move in another run"],
  ["SD", "The posterior standard deviation"],
  ["5%", "The lower end of a 90% interval"],
  ["50%", "The median"],
  ["95%", "The upper end of a 90% interval"],
  ["Bulk ESS", "How many independent draws these are worth, for the mean and median"],
  ["Tail ESS", "How many independent draws these are worth, for the interval"],
  [fit.nested ? "Nested R-hat" : "R-hat", "How far the chains disagree. It is 1 if they do not"],
];
const [NAME, MCSE, SD, ESS_BULK, ESS_TAIL, R_HAT] = [0, 2, 3, 7, 8, 9];
const PAGE_ROWS = 20;
const isHidden = (column) => !fit.fromChains && (column === MCSE || column >= ESS_BULK);

// Each figure ends with a bar. Only the name may hold one too.
const table = fit.table.map((line) => {
  const cells = line.split("|").slice(0, -1);
  const figures = cells.splice(1 - HEADS.length);
  return [cells.join("|"), ...figures];
});

const figureOf = (cell) => Number(cell.replace("inf", "Infinity"));

// The figures are rounded, so whether they pass is not judged from them.
const flags = new Map(fit.flags.map(([row, ...failed]) => [table[row], failed]));
const isFlagged = (row, column) => Boolean(flags.get(row)?.[column - ESS_BULK]);

const view = { order: range(table.length), matches: [], first: 0, column: NAME, descending: false };

// Figures that are not defined go last either way. Names sort in the program's order, where x[2] precedes x[10].
function sortBy(column) {
  view.descending = column === view.column ? !view.descending : column === R_HAT;
  view.column = column;
  const keys = table.map((row, place) => (column === NAME ? place : figureOf(row[column])));
  const sign = view.descending ? -1 : 1;
  view.order.sort((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || a - b);
  for (const head of byId("heads").children) {
    head.ariaSort = head.cellIndex !== column ? null : view.descending ? "descending" : "ascending";
  }
  filterRows();
}

function filterRows() {
  const wanted = byId("search").value.replaceAll(" ", "").toLowerCase();
  const onlyFlagged = byId("only-flagged").checked;
  const matches = (row) => row[NAME].toLowerCase().includes(wanted) && (!onlyFlagged || flags.has(row));
  view.matches = view.order.filter((place) => matches(table[place]));
  showRows(0);
}

function tableRow(place) {
  const row = table[place];
  const cells = row.map((cell, column) =>
    element("td", { className: isFlagged(row, column) ? "flagged" : "", hidden: isHidden(column) }, cell),
  );
  if (plotOfRow.has(place)) {
    cells[NAME].replaceChildren(element("button", { onclick: () => showPlotsOf(place) }, row[NAME]));
  }
  return element("tr", {}, ...cells);
}

function showRows(first) {
  const count = view.matches.length;
  const end = Math.min(first + PAGE_ROWS, count);
  view.first = first;
  byId("rows").replaceChildren(...view.matches.slice(first, end).map(tableRow));
  byId("shown-rows").textContent =
    count <= PAGE_ROWS ? counted(count, "row") : `${whole(first + 1)} to ${whole(end)} of ${whole(count)}`;
  Object.assign(byId("previous"), { hidden: count <= PAGE_ROWS, disabled: first === 0 });
  Object.assign(byId("next"), { hidden: count <= PAGE_ROWS, disabled: end === count });
}

function showTable() {
  const head = ([name, title], column) =>
    element("th", { hidden: isHidden(column) }, element("button", { title, onclick: () => sortBy(column) }, name));
  byId("heads").append(...HEADS.map(head));
  byId("flagged-label").hidden = flags.size === 0;
  byId("flagged-text").textContent = `Only those that fail a check (${whole(flags.size)})`;
  byId("search").oninput = byId("only-flagged").onchange = filterRows;
  byId("previous").onclick = () => showRows(view.first - PAGE_ROWS);
  byId("next").onclick = () => showRows(view.first + PAGE_ROWS);
  filterRows();
}
