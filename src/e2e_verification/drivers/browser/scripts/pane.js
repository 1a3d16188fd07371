// In an app shell the window stands still, and the content scrolls in a pane: the largest one, if it is large.
(question) => {
  const SCROLLED = Symbol.for("e2e-verify.pane");
  const within = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) => (each.shadowRoot ? [each, ...within(each.shadowRoot)] : [each]));
  const unseen = (element) => element.scrollHeight - element.clientHeight;
  const area = (element) => element.clientWidth * element.clientHeight;
  const isPane = (element) =>
    area(element) >= (innerWidth * innerHeight) / 3 &&
    unseen(element) > 1 &&
    /auto|scroll/.test(getComputedStyle(element).overflowY) &&
    element.checkVisibility({ visibilityProperty: true }) &&
    !element.matches("html, textarea, nav, [role=navigation]");
  const pane = () => within(document).filter(isPane).sort((one, other) => area(other) - area(one))[0];
  const offset = () => Math.round(scrollY + (window[SCROLLED]?.scrollTop ?? 0));
  const answers = {
    offset,
    toTheEnd: () => {
      window[SCROLLED] = pane();
      for (const each of [document.scrollingElement, window[SCROLLED]]) {
        each?.scrollTo({ top: each.scrollHeight, behavior: "instant" });
      }
      return offset();
    },
    unseenHeight: () => {
      const found = unseen(document.scrollingElement) <= 1 && pane();
      return found ? unseen(found) : 0;
    },
  };
  return answers[question]();
};
