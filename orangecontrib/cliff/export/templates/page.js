const DAY = 86400, TINY = 1e-9, MOST_ROWS = 10;
const { features, classes } = model, form = document.querySelector("form");
const byId = id => document.getElementById(id);
const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const highest = numbers => numbers.indexOf(Math.max(...numbers));

// The costs of a value in each case, and the importance that the row lacks if it is missing.
function charge({ points, costs, categories, importance }, value) {
  const last = points.length - 1;
  const isKnown = categories.length ? points.includes(value) : Number.isFinite(value) && last >= 0;
  if (!isKnown) return { costs: costs[last + 1], lacking: importance };
  const above = points.findIndex(point => point >= value);
  if (above <= 0) return { costs: costs[above < 0 ? last : 0], lacking: 0 };
  const part = (points[above] - value) / (points[above] - points[above - 1]);
  return { costs: costs[above].map((c, k) => c + part * (costs[above - 1][k] - c)), lacking: 0 };
}

// The softmax of the scores, moved towards the cases' shares by what the row lacks.
function mix(scores, lacking) {
  const top = Math.max(...scores), weights = scores.map(score => Math.exp(score - top)), total = sum(weights);
  return weights.map((weight, k) => weight / total + lacking ** 2 * (model.shares[k] - weight / total));
}

function predict(values) {
  const charges = features.map((feature, at) => charge(feature, values[at]));
  const scores = model.biases.map((bias, k) => bias - sum(charges.map(each => each.costs[k])));
  const lacking = sum(charges.map(each => each.lacking)), memberships = mix(scores, lacking);
  const output = (shares, at) => sum(shares.map((share, k) => share * model.outcomes[k][at]));
  const outputs = model.outcomes[0].map((_, at) => output(memberships, at)), best = highest(outputs);
  const logOdds = p => (p = Math.min(Math.max(p, TINY), 1 - TINY), Math.log(p / (1 - p)));
  const scale = classes.length ? logOdds : number => number, before = scale(outputs[best]);
  const reasons = features.map((feature, at) => sum(feature.trials.map(([value, share]) => {
    const own = charges[at], other = charge(feature, value);
    const changed = scores.map((score, k) => score + own.costs[k] - other.costs[k]);
    return share * (before - scale(output(mix(changed, lacking - own.lacking + other.lacking), best)));
  }))).map(fall => Math.abs(fall) > TINY * (classes.length ? 1 : Math.abs(before)) ? fall : 0);
  return { outputs, best, nearest: highest(memberships), reasons };
}

// Text goes in as nodes and never as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const numberText = (number, digits) => number.toLocaleString("en", Math.abs(number) < 10 ** digits ? { maximumSignificantDigits: digits } : { maximumFractionDigits: 0 });
const percentText = p => p > 0.9995 ? "> 99.9 %" : p < 0.0005 ? "< 0.1 %" : `${(100 * p).toFixed(1)} %`;
const timeText = seconds => new Date(1000 * Math.round(seconds)).toISOString().replace("T", " ").slice(0, -5);

function barRows(entries, full, write) {
  return entries.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, MOST_ROWS).map(([name, value]) => make("tr", {},
    make("th", { scope: "row" }, name),
    make("td", {}, make("data", { value }, write(value))),
    make("td", {}, make("div", { className: value < 0 ? "bar against" : "bar", style: `width: ${100 * Math.abs(value) / full}%` }))));
}

const controls = features.map(({ name, categories, isTime, points }, at) => {
  const id = `feature-${at}`, isClock = points.every(point => 0 <= point && point < DAY);
  const type = !isTime ? "number" : isClock ? "time" : points.every(point => point % DAY === 0) ? "date" : "datetime-local";
  const control = categories.length ? make("select", { id }, new Option("(unknown)", "")) : make("input", { id, type, step: "any" });
  categories.forEach((category, code) => control.add(new Option(category, code)));
  const note = make("small", { id: `note-${at}` });
  control.setAttribute("aria-describedby", note.id);
  byId("fields").append(make("div", { className: "field" }, make("label", { htmlFor: id }, name), control, note));
  return control;
});
const cards = [...byId("cards").children].map(card => card.cloneNode(true));
const ticker = byId("fields").appendChild(make("div", { id: "ticker", ariaHidden: "true" }));

function update() {
  const values = controls.map((control, at) => control.value === "" ? NaN : control.options ? +control.value : control.valueAsNumber / (features[at].isTime ? 1000 : 1));
  const { outputs, best, nearest, reasons } = predict(values), isTime = model.isTime;
  const shown = classes.length ? `${classes[best]} (${percentText(outputs[best])})` : isTime ? timeText(outputs[0]) : numberText(outputs[0], 4);
  byId("verdict").replaceChildren(`${model.target} = `, make("data", { value: classes[best] ?? outputs[0] }, shown));
  ticker.textContent = byId("verdict").textContent;
  byId("chances").replaceChildren(...barRows(classes.map((name, at) => [name, outputs[at]]), 1, percentText));
  const said = at => Number.isNaN(values[at]) ? "is unknown" : `= ${features[at].categories[values[at]] ?? controls[at].value.replace("T", " ")}`;
  const entries = reasons.map((reason, at) => [`${features[at].name} ${said(at)}`, reason]).filter(entry => entry[1]);
  const isEmpty = values.every(Number.isNaN), largest = Math.max(...reasons.map(Math.abs)), unit = isTime ? DAY : 1;
  const decimals = Math.min(Math.max(2 - Math.ceil(Math.log10(largest / unit)), classes.length ? 2 : 0), 20);
  const write = value => (value < 0 ? "−" : "+") + Math.abs(value / unit).toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  byId("reasons").replaceChildren(...barRows(isEmpty ? [] : entries, largest, write));
  const [side, fallen] = classes.length ? [classes[best], "its log-odds"] : ["a higher value", `the prediction${isTime ? ", in days," : ""}`];
  byId("meaning").textContent = !features.length ? "The model uses no feature." : isEmpty ? "Enter some values to see which matter."
    : `Plus speaks for ${side}, and minus against. The number is how far ${fallen} would fall on average if that value were replaced by the training rows' values.`;
  byId("nearest").replaceChildren(...cards[nearest].cloneNode(true).childNodes);
  controls.forEach((control, at) => {
    const note = control.validity.badInput ? "Not readable, so it counts as unknown" : `Case ${nearest + 1}: ${features[at].ofCases[nearest]}`;
    byId(`note-${at}`).textContent = note;
  });
}
form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", event => event.preventDefault());
update();
