"use strict";
const views = [...document.querySelectorAll("main")];
const detail = /** @type {HTMLElement} */ (document.getElementById("detail"));
const choice = /** @type {HTMLSelectElement} */ (document.getElementById("choice"));
/** @type {Element[]} */
const lit = [];
/** @type {HTMLElement | null} */
let pointed = null;
let isHeld = false;

choice.onchange = () => {
  views.forEach((view, index) => view.hidden = index !== choice.selectedIndex);
  isHeld = false;
};

/** @type {(parent: Element, selector: string) => HTMLElement[]} */
const within = (parent, selector) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
/** @type {(stretch: HTMLElement) => Element} */
const headingOf = stretch => /** @type {HTMLElement} */ (stretch.parentElement).children[0];
/** @type {(event: MouseEvent) => HTMLElement | null} */
const rowOf = event => /** @type {Element} */ (event.target).closest("p");

/** @type {(elements: Element[], name?: string) => void} */
function light(elements, name = "lit") {
  for (const element of elements) {
    element.classList.add(name);
    lit.push(element);
  }
}

/**
 * Scrolls a pane to the first of some rows, unless one of them is in sight.
 * @type {(pane: Element, rows: HTMLElement[]) => void}
 */
function reveal(pane, rows) {
  const distances = rows.map(row => row.offsetTop - pane.scrollTop);
  if (rows.length && !distances.some(distance => distance > 20 && distance < pane.clientHeight - 30)) {
    pane.scrollTop = rows[0].offsetTop - pane.clientHeight / 3;
  }
}

/** @type {(heading: string, stretches: HTMLElement[]) => void} */
function describe(heading, stretches) {
  const table = document.createElement("table");
  for (const stretch of stretches) {
    const row = table.insertRow();
    for (const text of [headingOf(stretch).textContent, stretch.dataset.kind, stretch.dataset.detail]) {
      row.insertCell().textContent = text ?? "";
    }
    row.cells[1].className = stretch.classList[0];
  }
  detail.replaceChildren(heading, table);
}

/**
 * The indices of the instructions that a stretch of a lane lies beside.
 * @type {(stretch: HTMLElement) => {from: number, to: number}}
 */
function spanOf({ style }) {
  return { from: Number(style.getPropertyValue("--from")), to: Number(style.getPropertyValue("--to")) };
}

for (const view of views) {
  const [source, code] = view.children;
  const instructions = within(code, ".instructions p");
  const lines = new Map(within(source, "p").map(row => [row.dataset.line, row]));
  const stretches = within(code, ".lane p").map(element => ({ element, ...spanOf(element) }));

  /** @type {(rows: HTMLElement[]) => HTMLElement[]} */
  const linesOf = rows => [...new Set(rows.flatMap(row => lines.get(row.dataset.line) ?? []))];

  /** @type {(row: HTMLElement) => HTMLElement[]} */
  function stretchesAt(row) {
    const index = instructions.indexOf(row);
    return stretches.filter(({ from, to }) => from <= index && index < to).map(({ element }) => element);
  }

  /** @type {(line: HTMLElement) => void} */
  function pointAtLine(line) {
    const rows = instructions.filter(row => row.dataset.line === line.dataset.line);
    const stop = rows.find(row => row.classList.contains("stop"));
    const shown = stop ? stretchesAt(stop) : [];
    const verdict = stop ? ` stops at +${stop.dataset.offset}.` : `: ${line.title || "no stop of its own"}`;
    light([line, ...rows, ...shown]);
    reveal(code, stop ? [stop] : rows);
    describe(`Line ${line.children[0].textContent}${verdict}`, shown);
  }

  /** @type {(row: HTMLElement) => void} */
  function pointAtInstruction(row) {
    light([row, ...linesOf([row]), ...stretchesAt(row)]);
    reveal(source, linesOf([row]));
    describe(`Before the instruction at +${row.dataset.offset}:`, stretchesAt(row));
  }

  /** @type {(element: HTMLElement, y: number) => void} */
  function pointAtStretch(element, y) {
    const { from, to } = spanOf(element);
    const rows = instructions.slice(from, to);
    light([element, headingOf(element), ...rows, ...linesOf(rows)]);
    light(instructions.filter(row => row.dataset.offset === element.dataset.culprit), "culprit");
    reveal(source, linesOf(rows.slice(Math.floor((y - element.getBoundingClientRect().top) / rows[0].offsetHeight))));
    describe(`From +${rows[0].dataset.offset} to +${rows[rows.length - 1].dataset.offset}:`, [element]);
  }

  /** @type {(event: MouseEvent) => void} */
  function point(event) {
    const target = rowOf(event);
    if (!target || target === pointed) return;
    pointed = target;
    lit.splice(0).forEach(element => element.classList.remove("lit", "culprit"));
    if (target.closest(".source")) pointAtLine(target);
    else if (target.closest(".instructions")) pointAtInstruction(target);
    else pointAtStretch(target, event.clientY);
  }

  view.onmouseover = event => isHeld || point(event);
  view.onclick = event => {
    isHeld = !isHeld || rowOf(event) !== pointed;
    point(event);
  };
}
