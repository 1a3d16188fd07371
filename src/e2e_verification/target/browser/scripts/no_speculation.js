// Chromium does not hold back what speculation rules prefetch, so the rules are removed before it acts on them.
() => {
  const remove = () => document.querySelectorAll("script[type*=speculationrules i]").forEach((rules) => rules.remove());
  new MutationObserver(remove).observe(document, { subtree: true, childList: true });
};
