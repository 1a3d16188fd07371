// Filters and pages the checks. Recorded text reaches the page only as textContent, never as markup.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const { page: pageSize, texts, rows } = JSON.parse(byId("rows").textContent);
  const read = (numbers = []) => numbers.map((number) => texts[number]);
  const pairs = (list) => list.flatMap((item, at) => (at % 2 ? [] : [[item, list[at + 1]]]));
  const lowered = texts.map((text) => text.toLowerCase());
  const controls = ["search", "status", "role", "state", "viewport"];
  const everything = rows.map((_, number) => number);
  let shown = everything;
  let first = 0;

  function element(name, className, ...children) {
    const made = document.createElement(name);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  function definition(label, ...content) {
    const made = element("div", "", element("dt", "", label), element("dd", "", ...content));
    made.dataset.label = label;
    return made;
  }

  function card(number) {
    const [status, ...head] = read(rows[number].slice(0, 6));
    const [details, files] = rows[number].slice(6).map(read);
    const kinds = ["name", "role", "step", "gist", "time"];
    const summary = element("summary", "", element("span", `badge ${status.toLowerCase()}`, status));
    summary.append(...kinds.map((kind, at) => element("span", kind, head[at])));
    const list = element("dl", "details", ...pairs(details).map(([label, text]) => definition(label, text)));
    const links = pairs(files ?? []).map(([label, href]) => Object.assign(element("a", "", label), { href }));
    if (links.length) list.append(definition("Files", ...links));
    return Object.assign(element("details", "check", summary, list.firstChild ? list : ""), { id: `check-${number}` });
  }

  function draw() {
    const part = shown.slice(first, first + pageSize);
    const [from, to, of] = [first + 1, first + part.length, shown.length].map((n) => n.toLocaleString("en"));
    byId("list").replaceChildren(...part.map(card));
    byId("count").textContent = part.length ? `Showing ${from} to ${to} of ${of}` : "No check matches";
    byId("previous").hidden = byId("following").hidden = shown.length <= pageSize;
    byId("previous").disabled = first === 0;
    byId("following").disabled = first + pageSize >= shown.length;
  }

  function filter() {
    const [search, status, role, state, viewport] = controls.map((id) => byId(id)?.value ?? "");
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const holders = words.map((word) => lowered.map((text) => text.includes(word)));
    const fits = (wanted, ...found) => !wanted || found.includes(wanted);
    shown = everything.filter((number) => {
      const row = rows[number];
      return (
        fits(status, texts[row[0]]) &&
        fits(role, texts[row[2]]) &&
        fits(state, ...read(row[8])) &&
        fits(viewport, ...read(row[9])) &&
        holders.every((holds) => row.slice(0, 5).some((at) => holds[at]) || row[6].some((at, n) => n % 2 && holds[at]))
      );
    });
    for (const figure of document.querySelectorAll("figure")) {
      const about = figure.dataset;
      const chosen = Object.entries({ status, role, state, viewport }).every(([key, value]) => fits(value, about[key]));
      figure.hidden = !(chosen && words.every((word) => about.text.toLowerCase().includes(word)));
    }
    first = 0;
    draw();
  }

  function reveal(hash) {
    const number = Number(/^#check-(\d+)$/.exec(hash)?.[1]);
    if (!rows[number]) return;
    for (const id of controls) if (byId(id)) byId(id).value = "";
    filter();
    first = number - (number % pageSize);
    draw();
    const target = byId(`check-${number}`);
    target.open = true;
    target.scrollIntoView();
    target.firstChild.focus();
  }

  function turn(pages) {
    first += pages * pageSize;
    draw();
  }

  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = [...document.querySelectorAll("#leaks details, #attention details, #matrix details, #scenarios details")];
    unfolded = unfolded.filter((details) => !details.open);
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));
  addEventListener("hashchange", () => reveal(location.hash));
  addEventListener("click", ({ target }) => target.hash === location.hash && reveal(location.hash));
  byId("filters").addEventListener("input", filter);
  byId("previous").addEventListener("click", () => turn(-1));
  byId("following").addEventListener("click", () => turn(1));
  byId("filters").hidden = false;
  filter();
  reveal(location.hash);
})();
