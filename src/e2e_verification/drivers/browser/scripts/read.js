// One look at a document. Plain CSS is resolved here, which costs far less than Playwright's selector engine.
(selectors, describe, stillness) => {
  const roots = [];
  const findRoots = (root) => {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) roots.push(element.shadowRoot), findRoots(element.shadowRoot);
    }
  };
  findRoots(document);
  const shown = (element) => element.checkVisibility({ visibilityProperty: true });
  const hasNoBox = (element) => getComputedStyle(element).display === "contents";
  const isRendered = (element) =>
    element.checkVisibility() || (hasNoBox(element) && isRendered(element.parentElement ?? element.parentNode.host));
  const textOf = (node) => (node instanceof Text ? node.data : node instanceof Element && isRendered(node) ? node.innerText : "");
  const inShadows = roots.filter((root) => isRendered(root.host)).flatMap((root) => [...root.childNodes].map(textOf));
  const everywhere = (selector) => [document, ...roots].flatMap((root) => [...root.querySelectorAll(selector)]);
  const byCss = (selector) => {
    try {
      // Within :is() and :where() the browser passes over Playwright's own pseudo-classes without a word.
      return roots.length || /:(is|where)\(/i.test(selector) ? null : describe([...document.querySelectorAll(selector)]);
    } catch {
      return null;
    }
  };
  const asked = everywhere("input[type=password]").filter(shown);
  const form = asked[0]?.form ?? asked[0]?.closest("dialog, [role=dialog], main, [role=main]") ?? document.body;
  // Without a form, the "Log in" of the page's menu does not make a login of just any password field.
  const buttons = (asked.length === 1 ? [...form.querySelectorAll("button, input[type=submit]")] : []).filter(
    (button) => asked[0].form || button.closest("nav, header") === asked[0].closest("nav, header"),
  );
  const text = [document.body?.innerText ?? "", ...inShadows.filter(Boolean)].join("\n");
  const main = document.querySelector("main, [role=main]");
  const paneText = (main && !roots.length && main.textContent.length < 2000 ? main.innerText : text).trim();
  const isLarge = (element) => Math.min(element.clientWidth, element.clientHeight) >= 100; // A spinner is smaller.
  const inPane = (selector) => (main && !roots.length ? [...main.querySelectorAll(selector)] : everywhere(selector)).filter(shown);
  // A custom element may draw into a shadow root that is closed to us.
  const draws = (element) =>
    /^(img|svg|canvas|video|audio|iframe|frame|embed|object|input|select|textarea|button)$|-/.test(element.localName) &&
    describe([element]).visible;
  return {
    url: location.href,
    title: document.title,
    text,
    blank: !text.trim() && !everywhere("*").some(draws),
    one_line:
      /^.{0,200}$/.test(paneText) &&
      !inPane("a[href], button, input, select, textarea, td, iframe, frame, embed, object").length &&
      !inPane("img, svg, canvas, video").some(isLarge),
    loaded: document.readyState === "complete",
    still_ms: stillness(roots),
    changes: window[Symbol.for("e2e-verify.changes")].count,
    values: everywhere("input:not([type=password]), textarea").filter((each) => each.value && shown(each)).map((each) => each.value),
    focus_is_invalid: document.activeElement?.matches(":is(input, select, textarea):invalid") ?? false,
    asks_for_code: everywhere("input[autocomplete=one-time-code], input[name$=otp i]").some(shown),
    password_fields: asked.length,
    form_action: asked[0]?.form?.getAttribute("action") ?? "",
    form_buttons: buttons.map((button) => button.innerText || button.value).join(" "),
    elements: selectors.map(byCss),
  };
};
