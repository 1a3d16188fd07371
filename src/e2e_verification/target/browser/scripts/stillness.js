// Milliseconds since the DOM last changed, counted from the first call in this document.
() => {
  const key = Symbol.for("e2e-verify.changes");
  if (!window[key]) {
    const changes = (window[key] = { at: performance.now(), count: 0 });
    const all = { subtree: true, childList: true, attributes: true, characterData: true };
    new MutationObserver(() => Object.assign(changes, { at: performance.now(), count: changes.count + 1 })).observe(
      document,
      all,
    );
  }
  return document.readyState === "loading" ? 0 : performance.now() - window[key].at;
};
