// Draws each .chart from the figure beside it, and again when the page or the theme changes.

const config = { displayModeBar: false, responsive: true, showSendToCloud: false, showTips: false };
const drawn = new WeakMap();
const dark = matchMedia("(prefers-color-scheme: dark)");

function themed(key, value) {
  const variable = key.endsWith("color") && /^var\((--[\w-]+)\)$/.exec(value);
  return variable ? getComputedStyle(document.documentElement).getPropertyValue(variable[1]).trim() : value;
}

function draw() {
  for (const chart of document.querySelectorAll(".chart")) {
    const source = document.getElementById(`${chart.id}-figure`).textContent;
    if (drawn.get(chart) === dark.matches + source) continue;
    drawn.set(chart, dark.matches + source);
    const { data, layout } = JSON.parse(source, themed);
    if (chart.clientWidth < 600) layout.xaxis.nticks = 4;
    Plotly.react(chart, data, layout, config);
  }
}

draw();
dark.addEventListener("change", draw);
document.addEventListener("refreshed", draw);
