// The verdict, the run, and the page as a whole.

const settings = fit.settings;

// In a warning, the program's own words stand between backticks.
const withCode = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 === 1 ? element("code", {}, part) : part));

function finding({ finding, meaning, advice }) {
  const item = element("li", {}, element("p", {}, element("b", {}, ...withCode(finding[0].toUpperCase() + finding.slice(1)))));
  // The program's own messages come with a line of it, and a caret.
  const diagnosis = fit.diagnoses.find((each) => each.finding === finding);
  if (diagnosis) item.append(element("p", {}, ...withCode(`${meaning} ${advice}`)), diagnosisPlot(diagnosis));
  else if (meaning.includes("\n")) item.append(element("pre", {}, meaning), element("p", {}, advice));
  else item.append(element("p", {}, `${meaning} ${advice}`));
  return item;
}

function showVerdict() {
  byId("verdict").className = fit.trust;
  byId("sentence").textContent = fit.verdict;
  byId("findings").append(...fit.warnings.map(finding));
  if (fit.trust !== "sound") return;
  const limit = "These checks are of the sampling. They cannot tell whether the model suits the data.";
  const alone = fit.chains.length === 1 ? " With one chain, they can also miss a second mode." : "";
  byId("findings").append(element("li", {}, limit + alone));
}

function showChecks() {
  const defined = (values) => values.filter((value) => !Number.isNaN(value));
  const column = (...places) => defined(places.flatMap((place) => table.map((row) => figureOf(row[place]))));
  const fails = (...places) => places.some((place) => [...flags.keys()].some((row) => isFlagged(row, place)));
  const check = (name, values, figure, aim, failed, tone = "unsound") => {
    if (values.length === 0) return;
    const mark = element("b", {}, `${failed ? "\u2717" : "\u2713"} ${figure(values)}`);
    byId("checks").append(element("div", { className: failed ? tone : "sound" }, name, mark, aside(aim)));
  };
  const total = (values) => whole(sum(values));
  const { rHat, effectiveDraws, energyFraction } = fit.limits;
  const fractions = defined([Number(fit.energyFraction)]);
  const deepest = defined(chainFigures("deepest"));
  const highest = (values) => fixed(extremes(values)[1], 3);
  const least = (values) => whole(extremes(values)[0]);
  const sizes = [ESS_BULK, ESS_TAIL];
  const energy = `${fit.energyOfMedian ? "Median" : "Lowest"} E-BFMI (energy)`;
  const atLeast = (limit) => `should be ${limit} or more`;
  const rHatAim = fit.rHatIsChance ? "no more than chance explains among so many rows" : `should be ${rHat} or less`;
  check("Divergences", defined(chainFigures("divergences")), total, "should be 0", divergences > 0);
  check(`Highest ${fit.nested ? "nested " : ""}R-hat`, column(R_HAT), highest, rHatAim, fails(R_HAT));
  check("Least effective draws (ESS)", column(...sizes), least, atLeast(effectiveDraws), fails(...sizes), "rough");
  check(energy, fractions, ([value]) => fixed(value, 2), atLeast(energyFraction), fractions[0] < energyFraction);
  check("Draws at the depth limit", deepest, total, "these only cost time", sum(deepest) > 0, "rough");
}

// Chains overlap, so the run's time by the clock is shared out in the proportion of theirs.
function phases() {
  const [warmup, sampling] = ["warmupSeconds", "samplingSeconds"].map((name) => sum(chainFigures(name)));
  const { loadSeconds, runSeconds } = fit.notes;
  const scale = runSeconds > 0 ? runSeconds / (warmup + sampling) : 1 / fit.chains.length;
  const run = [[fit.fromChains ? "Warm-up" : "Search", scale * warmup], ["Sampling and writing", scale * sampling]];
  const all = [["Reading and compiling", loadSeconds], ...(Number.isFinite(scale) ? run : [["Running", runSeconds]])];
  return all.filter(([, seconds]) => seconds > 0);
}

function showRun() {
  const times = phases();
  const total = sum(times.map(([, seconds]) => seconds));
  byId("time-bar").hidden = total === 0;
  times.forEach(([name, seconds], i) => {
    byId("time-bar").append(element("div", { style: `flex: ${seconds / total}; background: ${chainColor(i)}` }));
    byId("time-legend").append(legendKey(chainColor(i), `${name}: ${duration(seconds)} (${Math.round((100 * seconds) / total)}%)`));
  });
  const facts = {
    Device: settings.stanpede_device ? `${settings.stanpede_device} (${settings.stanpede_device_name})` : "not recorded",
    Precision: settings.stanpede_precision && `${settings.stanpede_precision}. ${settings.stanpede_precision_reason}`,
    [fit.notes.runSeconds > 0 ? "Time in all" : "Time for a chain"]: total > 0 ? duration(total) : "not recorded",
    Started: settings.start_datetime,
    Data: settings.file,
    Method: settings.method,
    "Warm-up iterations": settings.algorithm === "fixed_param" ? undefined : settings.num_warmup,
    Thinning: settings.thin === "1" ? "" : settings.thin,
    "Target acceptance": settings.delta,
    "Depth limit": settings.max_depth,
    Seed: settings.seed,
    "Fitted by": settings.stanc_version,
  };
  for (const [name, value] of Object.entries(facts)) {
    if (value) byId("facts").append(element("dt", {}, name), element("dd", {}, value));
  }
}

function showProgram() {
  const lines = fit.notes.program.trimEnd().split(/\r?\n/);
  const width = String(lines.length).length;
  byId("program-text").textContent = lines.map((line, i) => `${String(i + 1).padStart(width)}  ${line}`).join("\n");
}

function showPage() {
  const name = settings.model.replace(/_model$/, "") || "Fit";
  document.title = `${name}: stanpede report`;
  byId("title").textContent = name;
  const size = `${counted(fit.chains.length, "chain")} of ${counted(fit.draws, "draw")}`;
  const device = settings.stanpede_device && `on ${settings.stanpede_device}`;
  byId("subtitle").textContent = [size, device, settings.start_datetime].filter(Boolean).join(" \u00b7 ");
  byId("footer").textContent = `Made by stanpede ${fit.version}.`;
  showVerdict();
  if (fit.fromChains) showChecks();
  const sections = [
    ["summary", showTable, true],
    ["plots", showPlots, fit.plots.length > 0],
    ["divergences", showDivergences, divergences >= 0],
    ["energy", showEnergy, fit.energy],
    ["chains", showChains, divergences >= 0],
    ["run", showRun, true],
    ["program", showProgram, fit.notes.program],
  ];
  for (const [id, show, applies] of sections) {
    byId(id).hidden = !applies;
    if (!applies) continue;
    show();
    byId("contents").append(element("a", { href: `#${id}` }, byId(id).firstElementChild.textContent));
  }
}

showPage();
