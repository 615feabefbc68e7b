"use strict";
const views = [...document.querySelectorAll("main")];
const detail = document.getElementById("detail");
let lit = [], pointed = null, isHeld = false;

document.getElementById("choice").onchange = event => {
  views.forEach((view, index) => view.hidden = index !== event.target.selectedIndex);
  isHeld = false;
};

function light(elements, name = "lit") {
  for (const element of elements) {
    element.classList.add(name);
    lit.push(element);
  }
}

// Scrolls a pane to the first of some rows, unless one of them is in sight.
function reveal(pane, rows) {
  const distance = row => row.offsetTop - pane.scrollTop;
  if (rows.length && !rows.some(row => distance(row) > 20 && distance(row) < pane.clientHeight - 30)) {
    pane.scrollTop = rows[0].offsetTop - pane.clientHeight / 3;
  }
}

function describe(heading, stretches) {
  const table = document.createElement("table");
  for (const stretch of stretches) {
    const row = table.insertRow();
    for (const text of [stretch.parentNode.firstChild.textContent, stretch.dataset.kind, stretch.dataset.detail]) {
      row.insertCell().textContent = text;
    }
    row.cells[1].className = stretch.classList[0];
  }
  detail.replaceChildren(heading, table);
}

for (const view of views) {
  const [source, code] = view.children;
  const instructions = [...code.querySelectorAll(".instructions p")];
  const lines = new Map([...source.querySelectorAll("p")].map(row => [row.dataset.line, row]));
  const linesOf = rows => [...new Set(rows.map(row => lines.get(row.dataset.line)))].filter(Boolean);
  const stretches = [...code.querySelectorAll(".lane p")].map(element => {
    const bound = name => Number(element.style.getPropertyValue(name));
    return { element, from: bound("--from"), to: bound("--to") };
  });
  const stretchesAt = row => {
    const index = instructions.indexOf(row);
    return stretches.filter(({ from, to }) => from <= index && index < to).map(({ element }) => element);
  };

  function pointAtLine(line) {
    const rows = instructions.filter(row => row.dataset.line === line.dataset.line);
    const stop = rows.find(row => row.classList.contains("stop"));
    const number = `Line ${line.firstChild.textContent}`;
    light([line, ...rows, ...stretchesAt(stop)]);
    reveal(code, stop ? [stop] : rows);
    describe(stop ? `${number} stops at +${stop.dataset.offset}.` : `${number}: ${line.title || "no stop of its own"}`, stretchesAt(stop));
  }

  function pointAtInstruction(row) {
    light([row, ...linesOf([row]), ...stretchesAt(row)]);
    reveal(source, linesOf([row]));
    describe(`Before the instruction at +${row.dataset.offset}:`, stretchesAt(row));
  }

  function pointAtStretch(element, y) {
    const { from, to } = stretches.find(stretch => stretch.element === element);
    const rows = instructions.slice(from, to);
    light([element, element.parentNode.firstChild, ...rows, ...linesOf(rows)]);
    light(instructions.filter(row => row.dataset.offset === element.dataset.culprit), "culprit");
    reveal(source, linesOf(rows.slice(Math.floor((y - element.getBoundingClientRect().top) / rows[0].offsetHeight))));
    describe(`From +${rows[0].dataset.offset} to +${rows.at(-1).dataset.offset}:`, [element]);
  }

  function point(event) {
    const target = event.target.closest("p");
    if (!target || target === pointed) return;
    pointed = target;
    lit.splice(0).forEach(element => element.classList.remove("lit", "culprit"));
    if (target.closest(".source")) pointAtLine(target);
    else if (target.closest(".instructions")) pointAtInstruction(target);
    else pointAtStretch(target, event.clientY);
  }

  view.onmouseover = event => isHeld || point(event);
  view.onclick = event => {
    isHeld = !isHeld || event.target.closest("p") !== pointed;
    point(event);
  };
}
