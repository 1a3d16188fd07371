// Whether a page that has been quiet for a while may still change by itself in the time that is left.
([spinners, quietMs, leftMs]) => {
  const now = performance.now();
  const shown = (element) => element?.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  // A timer that was set, or has run, in the midst of the quiet is one that ticks without any effect.
  const isAwaited = ({ since, delay }) => since < now - quietMs + 500 && since + delay < now + leftMs;
  return (
    [...(window[Symbol.for("e2e-verify.timers")]?.values() ?? [])].some(isAwaited) ||
    [...document.querySelectorAll(spinners)].some(shown) ||
    document.getAnimations().some((each) => each.playState === "running" && each.effect?.target?.checkVisibility())
  );
};
