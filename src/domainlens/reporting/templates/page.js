"use strict";
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const FLOOR = { color: "#666666", dash: "dash" };  // as in the figures
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star"];
const VALUES = { "Held out": "held_out", "In-sample": "score" };
const COLUMNS = { held_out: "Held out", low: "Low", high: "High", score: "In-sample", chance: "Chance" };
const TICK_LETTERS = 22, LEGEND_LETTERS = 70, MOST_TICKS = 24;

// A link may lead into something that is folded.
function unfold(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let node = target; node; node = node.parentElement) if (node.tagName === "DETAILS") node.open = true;
}
document.addEventListener("click", (event) => event.target.hash && unfold(event.target.hash));
unfold(location.hash);

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}
// Plotly reads its labels as HTML.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const cut = (text, most) => asText(text.length > most ? text.slice(0, most / 2) + "\u2026" + text.slice(1 - most / 2) : text);
const shown = (value) => (value === null ? "\u2013" : value.toFixed(4));
// A spreadsheet must not take a name for a formula.
const quoted = (text) => '"' + text.replace(/^(\s*[=+\-@'])/, "'$1").replaceAll('"', '""') + '"';

class Explorer {
  constructor(root) {
    Object.assign(this, JSON.parse(root.querySelector("script").textContent), { root, selects: {} });
    this.choices = Object.keys(this.levels).filter((name) => name !== this.line);
    for (const name of [...this.choices, "Across", "Value"]) {
      this.selects[name] = add(add(root.querySelector(".choices"), "label", name), "select");
      this.selects[name].name = name;
      this.selects[name].addEventListener("change", () => this.show());
    }
    this.offer("Across", this.across.map((name) => [name, name]));
    this.offer("Value", Object.entries(VALUES));
    this.show();
  }

  offer(name, options) {
    const select = this.selects[name], chosen = select.value;
    select.replaceChildren(...options.map(([text, value]) => new Option(text, value)));
    if (options.some(([, value]) => String(value) === chosen)) select.value = chosen;
  }

  // Each choice offers what the choices before it have left.
  chosenRows(across) {
    let rows = [...this.values.score.keys()];
    for (const name of this.choices) {
      this.selects[name].parentElement.style.display = name === across ? "none" : "";
      if (name === across) continue;
      const codes = [...new Set(rows.map((row) => this.codes[name][row]))].sort((a, b) => a - b);
      this.offer(name, codes.map((code) => [this.levels[name][code], code]));
      const chosen = Number(this.selects[name].value);
      rows = rows.filter((row) => this.codes[name][row] === chosen);
    }
    const order = (name, a, b) => this.codes[name][a] - this.codes[name][b];
    return rows.sort((a, b) => order(this.line, a, b) || order(across, a, b));
  }

  name(choice, row) {
    return this.levels[choice][this.codes[choice][row]];
  }

  show() {
    const across = this.selects.Across.value, rows = this.chosenRows(across);
    this.draw(across, this.selects.Value.value, rows);
    const header = [this.line, across, ...Object.values(COLUMNS)];
    const names = rows.map((row) => [this.name(this.line, row), this.name(across, row)]);
    const numbers = rows.map((row) => Object.keys(COLUMNS).map((column) => this.values[column][row]));
    const table = this.root.querySelector("table");
    table.replaceChildren();
    for (const cells of [header, ...names.map((pair, n) => [...pair, ...numbers[n].map(shown)])]) {
      const line = add(table, "tr");
      cells.forEach((text, n) => add(line, cells === header ? "th" : "td", text).classList.toggle("number", n > 1));
    }
    const lines = [header, ...names.map((pair, n) => [...pair.map(quoted), ...numbers[n]])];
    this.root.querySelector(".data").href = "data:text/csv;charset=utf-8," + encodeURIComponent(lines.join("\n"));
  }

  draw(across, value, rows) {
    const of = (column, row) => this.values[column][row];
    const places = [...new Set(rows.map((row) => this.codes[across][row]))].sort((a, b) => a - b);
    const ordered = places.every((code) => /^[\d,.]+$/.test(this.levels[across][code]));
    const reach = (row, end) => (of(end, row) === null ? null : Math.abs(of(end, row) - of(value, row)));
    const tooltip = (row) => [
      cut(this.name(this.line, row), LEGEND_LETTERS),
      cut(across + ": " + this.name(across, row), LEGEND_LETTERS),
      ...Object.entries(COLUMNS).map(([column, label]) => label + ": " + shown(of(column, row))),
    ].join("<br>");
    const look = (code) => (this.levels[this.line][code].startsWith("floor: ") ? FLOOR : { color: COLOURS[code % COLOURS.length] });
    const traces = [...Map.groupBy(rows, (row) => this.codes[this.line][row])].map(([code, own]) => ({
      name: cut(this.levels[this.line][code], LEGEND_LETTERS),
      x: own.map((row) => places.indexOf(this.codes[across][row])),
      y: own.map((row) => of(value, row)),
      error_y: { visible: value === "held_out", thickness: 1, width: 3, array: own.map((row) => reach(row, "high")), arrayminus: own.map((row) => reach(row, "low")) },
      mode: ordered ? "lines+markers" : "markers",
      line: look(code),
      marker: { color: look(code).color, symbol: SYMBOLS[code % SYMBOLS.length], size: 8 },
      hoverinfo: "text",
      hovertext: own.map(tooltip),
    }));
    const ticks = [...places.keys()].filter((n) => n % Math.ceil(places.length / MOST_TICKS) === 0);
    const layout = {
      margin: { l: 60, r: 20, t: 10, b: 40 },
      showlegend: true,
      legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
      xaxis: { title: { text: across }, automargin: true, zeroline: false, tickvals: ticks, ticktext: ticks.map((n) => cut(this.levels[across][places[n]], TICK_LETTERS)) },
      yaxis: { title: { text: COLUMNS[value] + " score" }, automargin: true },
    };
    Plotly.react(this.root.querySelector(".chart"), traces, layout, { displayModeBar: false, responsive: true });
  }
}

async function explore(library) {
  const bytes = Uint8Array.from(atob(library.textContent), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  add(document.head, "script", await new Response(unpacked).text());
  for (const root of document.querySelectorAll(".explorer")) new Explorer(root);
}
if (document.getElementById("plotly")) explore(document.getElementById("plotly"));
