const DAY = 86400, COMMON = -1, MOST_SHOWN = 5;
const { target, starts, scored, cutoff, range } = model, classes = target.values;
const byId = id => document.getElementById(id);
const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const highest = numbers => numbers.indexOf(Math.max(...numbers));
const spread = ({ amounts, blank }) => Math.max(blank, ...amounts) - Math.min(blank, ...amounts);
model.traits.forEach((trait, at) => trait.usual = model.means?.[at] ?? trait.blank);
const features = model.features.map((feature, at) => {
  const traits = model.traits.filter(trait => trait.feature === feature.index), margin = range?.blanks[at] ?? 0;
  const isFlag = traits[0].kind === "flag" || String(feature.options) === "0,0,1,1";
  return { ...feature, traits, margin, options: isFlag ? [[0, "no"], [1, "yes"]] : feature.options,
    lack: model.blend?.importances[at] ?? 0, size: range ? margin : sum(traits.map(spread)) };
}).sort((a, b) => b.size - a.size);

// A value is a number or a category's code. NaN is a blank, and null is a usual value.
function amountOf({ kind, values, amounts, blank, usual }, value) {
  if (value === null) return usual;
  if (kind === "categories") return amounts[values.indexOf(value)] ?? blank;
  if (!Number.isFinite(value) || !values.length) return blank;
  const above = values.findIndex(each => each >= value);
  if (above <= 0) return amounts.at(above);
  const part = (values[above] - value) / (values[above] - values[above - 1]);
  return amounts[above] + part * (amounts[above - 1] - amounts[above]);
}

function predict(values) {
  const scores = [...starts], owns = [...model.outcomes];
  let common = 0;
  features.forEach(({ traits }, at) => traits.forEach(trait => {
    if (trait.case === COMMON) common += amountOf(trait, values[at]);
    else (trait.is_adjustment ? owns : scores)[trait.case] += amountOf(trait, values[at]);
  }));
  const blanks = features.filter((feature, at) => Number.isNaN(values[at]) || !feature.values.length);
  const best = Math.max(...scores), weights = scores.map(score => 2 ** ((score - best) / 10));
  const moved = sum(blanks.map(each => each.lack)) ** 2, total = sum(weights);
  const shares = weights.map((weight, k) => weight / total * (1 - moved) + moved * (model.blend?.shares[k] ?? 0));
  if (classes.length) {
    const chances = classes.map((_, at) => sum(shares.map((share, k) => share * owns[k][at])));
    const isCaught = cutoff && chances[cutoff.target] + 1e-12 >= cutoff.probability;
    return { scores, shares, chances, result: !cutoff ? highest(chances) : isCaught ? cutoff.target : cutoff.other };
  }
  const mean = common + sum(shares.map((share, k) => share * owns[k]));
  const result = Math.max(model.link === "log" ? Math.exp(mean) : mean, model.floor);
  if (!range) return { scores, shares, result };
  const band = range.edges.filter(edge => edge <= result).length, scale = range.is_relative ? result : 1;
  const margin = side => scale * Math.hypot(side[band], ...blanks.map(each => each.margin));
  return { scores, shares, result, ends: [Math.max(result - margin(range.below), model.floor), result + margin(range.above)] };
}

// Text goes in as nodes and never as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const numberText = (number, digits = 12) => (number + 0).toLocaleString("en", { useGrouping: Math.abs(number) >= 1e4,
  ...Math.abs(number) < 10 ** digits ? { maximumSignificantDigits: digits } : { maximumFractionDigits: 0 } });
const pointsText = points => numberText(Math.round(10 * points) / 10);
const percentText = p => p > 0.9995 ? "over 99.9 %" : p < 0.0005 ? "under 0.1 %" : `${(100 * p).toFixed(1)} %`;
const timeText = seconds => new Date(1000 * Math.round(seconds)).toJSON()?.slice(0, -5).replace(/T00:00:00|^1970-01-01T/, "").replace("T", " ");
const valueText = (field, value, digits) => field.options?.find(([code]) => code === value)?.[1] ?? (field.is_time ? timeText(value) : numberText(value, digits));
const outcomeText = at => `${target.name} = ${classes[at]}`;

function amountText(trait, value) {
  const amount = amountOf(trait, value), where = trait.case === COMMON || scored !== null ? "" : `case ${trait.case + 1}: `;
  if (!trait.is_adjustment) return `${where}${pointsText(amount)} pts`;
  return where + (model.link === "log" ? `×${numberText(Math.exp(amount), 3)}` : (amount > 0 ? "+" : "") + numberText(amount, 3));
}

// Return a field's value, and what is wrong with it. An unreadable value is undefined.
function read(feature, control) {
  const text = control.value.trim().replace("−", "-");
  if (control.validity.badInput) return [undefined, "This is not complete."];
  if (text === "") return [NaN];
  if (feature.options) return [+text];
  const value = feature.is_time ? control.valueAsNumber / 1000 : +text.replace(",", ".");
  if (!feature.is_time) {
    if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) || !Number.isFinite(value)) return [undefined, "Write a plain number, such as 1500 or 70.5."];
    // A comma before three digits may mark the thousands. In many languages, so may a point.
    const hasPoints = (1.5).toLocaleString(navigator.language).includes(".");
    if (/^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(text) && !(hasPoints && text.includes("."))) return [undefined, `Write ${text.replace(/[.,]/, "")} if you mean thousands, or else ${text}0.`];
  }
  const [low, high] = feature.known, ends = feature.known.map(end => valueText(feature, end));
  return [value, (value < low || value > high) && `Check this: the model knows only ${ends.join(" to ")}.`];
}

// Say which way a blank pushes, if it clearly differs from a usual value.
function blankNote(feature, at, values, now) {
  const usual = predict(values.map((value, other) => other === at ? null : value));
  if (!classes.length) {
    const shift = (now.result - usual.result) / (range?.is_relative ? now.result : 1);
    return range && Math.abs(shift) > feature.margin / 3 + 1e-9 * Math.abs(usual.result) ? `A blank ${shift > 0 ? "raises" : "lowers"} ${target.name}.` : "";
  }
  const gains = now.chances.map((chance, k) => 10 * Math.log2((chance + 1e-12) / (usual.chances[k] + 1e-12)));
  const [up, down] = [highest(gains), highest(gains.map(gain => -gain))];
  return gains[up] - gains[down] >= 2 ? `A blank counts against ${classes[down]}, and towards ${classes[up]}.` : "";
}

// Return the single changes that would turn the verdict, or else a few that do so together.
function turns(values, now) {
  const having = (row, at, value) => row.map((own, other) => other === at ? value : own);
  const isTurned = (at, value) => predict(having(values, at, value)).result !== now.result;
  const said = (at, value) => `${features[at].name}: ${valueText(features[at], value)}`;
  const singles = features.flatMap((feature, at) => {
    const own = values[at], found = feature.values.filter(value => isTurned(at, value));
    if (!found.length) return [];
    if (feature.options) return `${feature.name}: ${found.slice(0, MOST_SHOWN).map(value => valueText(feature, value)).join(" or ")}`;
    let [far] = found.sort((a, b) => Math.abs(a - own) - Math.abs(b - own));
    // Walk to the nearest round value that still turns it.
    const from = Number.isNaN(own) ? feature.values.find(value => !found.includes(value)) ?? far : own;
    const width = feature.values.at(-1) - feature.values[0];
    const least = feature.is_time ? (width > 9 * DAY ? DAY : 60) : feature.values.every(Number.isInteger) && Number.isInteger(from) ? 1 : 0;
    const step = Math.sign(from - far) * Math.max(10 ** Math.floor(Math.log10(width / 20)), least);
    for (let n = 0; step && n < 200 && (from - far - step) * step > 0 && isTurned(at, far + step); n++) far += step;
    return said(at, far);
  });
  if (singles.length) return ["Any one of these would turn it", singles.slice(0, MOST_SHOWN)];
  const rival = highest(now.chances.map((chance, at) => at === now.result ? -1 : chance)), changes = new Map();
  const lead = ({ chances }) => chances[rival] / chances[now.result];
  for (let row = values; features.length && changes.size < MOST_SHOWN;) {
    const trials = features.flatMap((feature, at) => changes.has(at) ? [] : feature.values.map(value => [at, value]));
    const [at, value] = trials[highest(trials.map(trial => lead(predict(having(row, ...trial)))))] ?? [];
    if (at === undefined) break;
    row = having(row, at, value);
    changes.set(at, said(at, value));
    if (predict(row).result !== now.result) return ["Together, these would turn it", [...changes.values()]];
  }
  return ["What would turn it", ["No few changes were found that would."]];
}

function* details(values, now) {
  const table = (id, rows) => make("table", { id }, ...rows.map(([label, value]) => make("tr", {},
    make("td", {}, label), make("td", {}, percentText(value)), make("td", {}, make("meter", { value })))));
  const list = (id, title, items) => make("div", { id }, make("h2", {}, title), make("ul", {}, ...items.map(item => make("li", {}, item))));
  const unit = now.ends && 10 ** Math.floor(Math.log10((now.ends[1] - now.ends[0]) / 50 || 1e-9));
  if (now.ends) yield make("p", { id: "range" }, `In ${100 * range.level} of 100 such rows it lies between ${now.ends.map(end => valueText(target, Math.round(end / unit) * unit)).join(" and ")}.`);
  if (scored !== null) yield make("p", { id: "total" }, make("b", {}, `Total: ${pointsText(now.scores[scored])} points. `),
    `From ${pointsText(model.mark)} on, the prediction is ${outcomeText(highest(model.outcomes[scored]))}.`);
  if (classes.length) yield table("chances", classes.map((name, at) => [name, now.chances[at]]));
  if (cutoff && cutoff.probability !== 0.5) yield make("p", {}, `${outcomeText(cutoff.target)} is predicted from ${percentText(cutoff.probability)} on.`);
  if (scored === null && starts.length > 1) {
    const rows = now.shares.map((share, k) => [`Case ${k + 1}${classes.length ? ` (${classes[highest(model.outcomes[k])]})` : ""}: ${pointsText(now.scores[k])} pts`, share]);
    yield make("div", {}, make("h2", {}, "The nearest cases' totals and shares"), table("cases", rows.sort((a, b) => b[1] - a[1]).slice(0, MOST_SHOWN)));
  }
  if (classes.length > 1 && features.length) yield list("turns", ...turns(values, now));
  const wanted = features.filter((_, at) => controls[at].value === "").slice(0, 3).map(feature => feature.name);
  if (wanted.length) yield list("wanted", range ? "To narrow the range, add" : "For a surer answer, add", wanted);
}

const controls = features.map(({ name, options, is_time, values, known }, at) => {
  const id = `feature-${at}`, isClock = values.every(value => 0 <= value && value < DAY);
  // A box of type "number" would drop what it cannot read, and follow the mouse wheel.
  const type = !is_time ? "text" : isClock ? "time" : values.every(value => value % DAY === 0) ? "date" : "datetime-local";
  const control = options ? make("select", { id }, new Option("", "")) : make("input", { id, type, step: "any", inputMode: known[0] >= 0 ? "decimal" : "text" });
  options?.forEach(([code, label]) => control.add(new Option(label, code)));
  if (options && options.map(([, label]) => label).join() !== "no,yes") control.add(new Option("(any other)", NaN));
  control.setAttribute("aria-describedby", `note-${at}`);
  byId("fields").append(make("div", { className: "field" }, make("label", { htmlFor: id }, name + (type === "datetime-local" ? " (UTC)" : "")),
    control, make("output", { id: `points-${at}`, ariaLive: "off" }), make("small", { id: `note-${at}` })));
  return control;
});

byId("fields").classList.toggle("cases", scored === null && starts.length > 1);

function update() {
  const readings = features.map((feature, at) => read(feature, controls[at]));
  const values = readings.map(([value]) => value ?? NaN), now = predict(values);
  const isEmpty = features.length > 0 && controls.every(control => control.value === "");
  const named = test => features.filter((_, at) => test(readings[at])).map(each => each.name).join(", ");
  const unreadable = named(([value]) => value === undefined), unusual = named(([, flag]) => flag);
  features.forEach((feature, at) => {
    const traits = [...feature.traits].sort((a, b) => (now.shares[b.case] ?? 2) - (now.shares[a.case] ?? 2)).slice(0, 3);
    controls[at].setAttribute("aria-invalid", Boolean(readings[at][1]));
    byId(`points-${at}`).value = isEmpty || readings[at][0] === undefined ? "" : traits.map(trait => amountText(trait, values[at])).join(" · ");
    byId(`note-${at}`).textContent = readings[at][1] || (controls[at].value === "" ? blankNote(feature, at, values, now) : "");
  });
  const verdict = classes.length ? `${outcomeText(now.result)} (${percentText(now.chances[now.result])})` : `${target.name} = ${valueText(target, now.result, 4)}`;
  const waiting = unreadable ? `Correct ${unreadable} first.` : isEmpty ? "Fill in a field to begin." : "";
  byId("verdict").replaceChildren(waiting || verdict, make("div", { className: "warning" }, unusual && !waiting ? `Check ${unusual}.` : ""));
  byId("ticker").textContent = byId("verdict").innerText + (waiting || scored === null ? "" : ` Total: ${pointsText(now.scores[scored])}`);
  byId("details").replaceChildren(...waiting ? [] : details(values, now));
}
for (const kind of ["input", "change", "focusout"]) document.forms[0].addEventListener(kind, update);
document.forms[0].addEventListener("reset", () => setTimeout(update));
document.forms[0].addEventListener("submit", event => event.preventDefault());
update();
