const $ = (selector) => document.querySelector(selector);
const broken = (fault) => document.body.dataset.faults.split(" ").includes(fault);
const euros = (amount) => `€${amount.toFixed(2)}`;

/** Call the API. A failure's `advice` is a sentence meant for the user; its `message` is not. */
async function api(url, method = "GET", body = undefined) {
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRFToken": $("meta[name=csrf-token]").content },
    body: JSON.stringify(body),
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  const advice = response.status < 500 ? answer.error : undefined;
  throw Object.assign(new Error(answer.error ?? `HTTP ${response.status}`), { advice });
}

function say(selector, text) {
  Object.assign($(selector), { textContent: text, hidden: !text });
}

function report(error, fallback = "That did not work. Please try again.") {
  const message = error.advice ?? fallback;
  say("#problem", broken("stack-trace") ? `${message}\n${error.stack}` : message);
}

/** Handle an event in the browser's place, and show what goes wrong. */
function on(selector, type, action) {
  $(selector)?.addEventListener(type, async (event) => {
    event.preventDefault();
    say("#problem", "");
    try {
      await action();
    } catch (error) {
      report(error);
    }
  });
}

function orderRow(order) {
  const row = $("#order-row").content.cloneNode(true);
  const [, ...cells] = row.querySelectorAll("td");
  Object.assign(row.querySelector("a"), { href: `/orders/${order.id}`, textContent: `Order ${order.id}` });
  [order.item, order.owner, order.status, euros(order.total)].forEach((text, i) => (cells[i].textContent = text));
  return row;
}

function ordersPage() {
  const rows = $("#orders tbody");
  let nextPage;
  let latestLoad = 0;

  function show(...ids) {
    for (const id of ["loading", "retry", "empty", "orders", "more"]) $(`#${id}`).hidden = !ids.includes(id);
  }

  async function load(url, kept = []) {
    const thisLoad = ++latestLoad; // A slow answer must not replace that of a later search.
    show("loading");
    try {
      const response = await api(url);
      const { items } = await response.json();
      if (thisLoad !== latestLoad) return;
      nextPage = response.headers.get("Link")?.match(/<(.+)>; rel="next"/)?.[1];
      rows.replaceChildren(...kept, ...items.map(orderRow));
      show(rows.children.length ? "orders" : "empty", nextPage && "more");
    } catch (error) {
      if (thisLoad !== latestLoad) return;
      if (broken("silent-500")) return show();
      show("retry", broken("endless-spinner") && "loading");
      report(error, "The orders could not be loaded.");
    }
  }

  const search = () => load($("#q").value ? `/api/orders?q=${encodeURIComponent($("#q").value)}` : "/api/orders");
  on("#search", "submit", () => broken("dead-button") || search());
  on("#retry", "click", search);
  on("#more", "click", () => load(nextPage, [...rows.children]));
  on("#export-json", "click", async () => {
    const file = await (await api("/api/exports/orders.json")).blob();
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "orders.json" }).click();
  });
  search();
}

function orderPage() {
  const url = $("#order").dataset.api;
  on("#order", "submit", async () => {
    const order = await (await api(url, "PATCH", { quantity: Number($("#quantity").value) })).json();
    say("#total", euros(order.total));
    say("#done", "Saved.");
  });
  on("#delete", "click", async () => {
    await api(url, broken("wrong-request") ? "GET" : "DELETE");
    say("#done", "The order was deleted.");
    $("#order .tools").hidden = true;
  });
  if (broken("link-writes")) {
    on("#receipt", "click", async () => {
      await api(url, "PATCH", { status: "paid" });
      location.assign($("#receipt").href);
    });
  }
}

function newOrderPage() {
  on("#new-order", "submit", async () => {
    const fields = { item: $("#item").value, quantity: Number($("#quantity").value), note: $("#note").value };
    const order = await (await api("/api/orders", "POST", fields)).json();
    location.assign(`/orders/${order.id}`);
  });
  $("#new-order").addEventListener("input", () => say("#problem", ""));
}

function settingsPage() {
  // Only the fault render-then-redirect lets anyone but the admin get this far.
  if ("forbidden" in $("#settings").dataset) setTimeout(() => location.replace("/"), 150);
  on("#settings", "submit", async () => {
    await api("/api/settings", "PATCH", { banner: $("#banner").value, webhook_url: $("#webhook").value });
    say("#done", "Saved.");
  });
}

for (const button of document.querySelectorAll("button[data-href]")) {
  button.addEventListener("click", () => location.assign(button.dataset.href));
}
if ($("#orders")) ordersPage();
if ($("#order")) orderPage();
if ($("#new-order")) newOrderPage();
if ($("#settings")) settingsPage();
