// Filters and pages the checks, as the page's address says. Recorded text reaches the page only as text, never as markup.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const { page: pageSize, total, names, texts, rows } = JSON.parse(byId("rows").textContent);
  const read = (numbers = []) => numbers.map((number) => texts[number]);
  const pairs = (list) => list.flatMap((item, at) => (at % 2 ? [] : [[item, list[at + 1]]]));
  const lowered = texts.map((text) => text.toLowerCase());
  const filters = ["search", "status", "role", "step", "state", "viewport"].filter(byId);
  const sentences = ["Reason", "Expected", "Observed", "Notes", "Usability"];
  const everything = rows.map((_, number) => number);
  const explained = (number) => byId(`check=${names[number]}`)?.closest(".member");
  let shown = everything;

  function element(name, className, ...children) {
    const made = document.createElement(name);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  const link = (label, href, className = "") => Object.assign(element("a", className, label), { href });
  const prose = (text) =>
    text.split(/("(?:[^"\\\n]|\\.)*"?)|`([^`\n]+)`/).map((part = "", at) => (part && at % 3 === 2 ? element("code", "", part) : part));

  function definition(label, ...content) {
    const made = element("div", "", element("dt", "", label), element("dd", "", ...content));
    made.dataset.label = label;
    return made;
  }

  function detailsOf(number) {
    const [details, files] = rows[number].slice(6).map(read);
    const list = element("dl", "details");
    for (const [label, text] of pairs(details)) {
      const made = definition(label, ...(sentences.includes(label) ? prose(text) : [text]));
      if (label === "Try" || label === "Repeat") made.lastChild.replaceChildren(commandOf(text));
      list.append(made);
    }
    const links = pairs(files ?? []).map(([label, href]) => (href ? link(label, href) : element("span", "", label)));
    if (links.length) list.append(definition("Files", ...links));
    return list;
  }

  function commandOf(line) {
    const button = Object.assign(element("button", "", "Copy"), { type: "button" });
    button.dataset.copy = "line";
    return element("div", "command", element("pre", "", line), button);
  }

  function card(number, { briefly = false } = {}) {
    const [status, ...head] = read(rows[number].slice(0, 6));
    const summary = element("summary", "", element("span", `badge ${status.toLowerCase()}`, status));
    for (const [at, kind] of ["name", "role", "step", "gist", "time"].entries()) {
      summary.append(element("span", kind, ...(kind === "gist" ? prose(head[at]) : [head[at]])));
    }
    const made = element("details", "check", summary);
    if (briefly) return made;
    const story = explained(number)?.querySelector(".happened");
    if (!story) made.id = `check=${names[number]}`;
    made.append(link("Link to this check", `#check=${names[number]}`, "permalink"));
    made.append(story ? story.cloneNode(true) : detailsOf(number));
    return made;
  }

  // The address is the only state: `#status=FAIL&page=2`, `#check=NAME`, `#at=SECTION`, or a bare `#SECTION`.
  function stateIn(hash) {
    const text = hash.replace(/^#/, "");
    return new URLSearchParams(text && !text.includes("=") ? { at: text } : text);
  }

  function filter(state) {
    // A link from another run may name a filter that this page lacks, and that nobody could then clear.
    const chosen = (id) => filters.includes(id) && state.get(id);
    const [status, role, step, pageState, viewport] = ["status", "role", "step", "state", "viewport"].map(chosen);
    const words = (state.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const holders = words.map((word) => lowered.map((text) => text.includes(word)));
    const fits = (wanted, ...found) => !wanted || found.includes(wanted);
    const hasWords = (row) =>
      holders.every((holds) => row.slice(0, 5).some((at) => holds[at]) || row[6].some((at, n) => n % 2 && holds[at]));
    shown = everything.filter((number) => {
      const row = rows[number];
      const isChosen = fits(status, texts[row[0]]) && fits(role, texts[row[2]]) && fits(step, texts[row[3]]);
      return isChosen && fits(pageState, ...read(row[8])) && fits(viewport, ...read(row[9])) && hasWords(row);
    });
    const found = new Set(words.length ? shown.map((number) => names[number]) : []);
    const wanted = Object.entries({ status, role, step, state: pageState, viewport });
    for (const figure of all("#gallery figure")) {
      const about = figure.dataset;
      const isFound = found.has(about.check) || words.every((word) => about.text.toLowerCase().includes(word));
      figure.hidden = !(isFound && wanted.every(([key, value]) => fits(value, about[key])));
    }
    if (byId("pictures") && filters.some((id) => state.get(id))) byId("pictures").open = true;
  }

  function draw(page) {
    const first = page * pageSize;
    const part = shown.slice(first, first + pageSize);
    const [from, to, of] = [first + 1, first + part.length, shown.length].map((n) => n.toLocaleString("en"));
    const among = shown.length === rows.length ? total : `${of} that match, among ${total}`;
    byId("list").replaceChildren();
    byId("list").append(...part.map((number) => card(number)));
    byId("count").textContent = part.length ? `Showing ${from} to ${to} of ${among}` : "No check matches";
    byId("previous").hidden = byId("following").hidden = shown.length <= pageSize;
    byId("previous").disabled = first === 0;
    byId("following").disabled = first + pageSize >= shown.length;
  }

  function pageOf(state) {
    const number = names.indexOf(state.get("check"));
    const place = number < 0 || explained(number) ? -1 : shown.indexOf(number);
    const page = place < 0 ? Number(state.get("page")) - 1 || 0 : Math.floor(place / pageSize);
    return Math.max(0, Math.min(Math.floor(page), Math.ceil(shown.length / pageSize) - 1));
  }

  function show({ scroll }) {
    const state = stateIn(location.hash);
    const number = names.indexOf(state.get("check"));
    filter(state);
    // A link to a check wins over the filters that would hide it.
    if (number >= 0 && !explained(number) && !shown.includes(number)) {
      for (const id of filters) state.delete(id);
      history.replaceState(null, "", `#${state}`);
      filter(state);
    }
    for (const id of filters) if (byId(id).value !== (state.get(id) ?? "")) byId(id).value = state.get(id) ?? "";
    draw(pageOf(state));
    const target = byId(state.has("check") ? `check=${state.get("check")}` : state.get("at"));
    if (state.has("check") && !target) byId("count").textContent += ". This run does not have the check that the link names";
    for (let folded = target; folded; folded = folded.parentElement.closest("details")) folded.open = true;
    if (!scroll) return;
    const isFirstOfItsProblem = target?.matches(".member:first-of-type");
    const isFiltered = filters.some((id) => state.has(id)) || state.has("check");
    ((isFirstOfItsProblem ? target.parentElement : target) ?? (isFiltered ? byId("checks") : null))?.scrollIntoView();
    if (state.has("check")) target?.querySelector("summary").focus({ preventScroll: true });
  }

  function change(values) {
    const state = stateIn(location.hash);
    for (const key of ["check", "at", "page"]) state.delete(key);
    for (const [key, value] of Object.entries(values)) value ? state.set(key, value) : state.delete(key);
    history.replaceState(null, "", `#${state}`);
    show({ scroll: false });
  }

  function follow(hash) {
    const [state, wanted] = [stateIn(location.hash), stateIn(hash)];
    if (!filters.some((id) => wanted.has(id))) for (const id of filters) if (state.has(id)) wanted.set(id, state.get(id));
    history.pushState(null, "", `#${wanted}`);
    show({ scroll: true });
  }

  async function copy(button) {
    const line = button.previousElementSibling;
    getSelection().selectAllChildren(line);
    // A page that is served without TLS has no clipboard, and leaves the line selected.
    const copied = await navigator.clipboard?.writeText(line.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  let unfolded = [];
  addEventListener("beforeprint", () => {
    // The problems are printed whole above, so the list needs the details only of those that have no card there.
    const isWhole = (number) => !["PASS", "SKIP"].includes(texts[rows[number][0]]) && !explained(number);
    byId("list").replaceChildren();
    for (const number of everything) {
      byId("list").append(Object.assign(card(number, { briefly: !isWhole(number) }), { open: isWhole(number) }));
    }
    byId("count").textContent = `All ${total}, whatever the filters`;
    for (const figure of all("#gallery figure")) figure.hidden = false;
    for (const image of all("img")) image.loading = "eager";
    unfolded = all("details:not([open], .check)");
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of unfolded) details.open = false;
    show({ scroll: false });
  });
  addEventListener("popstate", () => show({ scroll: stateIn(location.hash).has("check") }));
  addEventListener("click", (event) => {
    const inner = event.target.closest("a[href^='#']");
    if (event.target.dataset.copy) copy(event.target);
    if (!inner || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(inner.hash);
  });
  // The page may have been sent without its run directory.
  const lost = (image) => image.parentElement.replaceWith(element("p", "absent", "The picture is not beside this page."));
  addEventListener("error", ({ target }) => target.localName === "img" && lost(target), true);
  all("img").filter((image) => image.complete && image.currentSrc && !image.naturalWidth).forEach(lost);
  byId("filters").addEventListener("input", ({ target }) => change({ [target.id]: target.value }));
  byId("previous").addEventListener("click", () => change({ page: pageOf(stateIn(location.hash)) }));
  byId("following").addEventListener("click", () => change({ page: pageOf(stateIn(location.hash)) + 2 }));
  for (const control of [byId("filters"), ...all("[data-copy]")]) control.hidden = false;
  show({ scroll: performance.getEntriesByType("navigation")[0]?.type !== "back_forward" });
})();
