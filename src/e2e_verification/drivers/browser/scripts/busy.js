// Whether a page that has been quiet for a while may still change by itself in the time that is left.
([spinners, quietMs, leftMs]) => {
  const now = performance.now();
  // Many pages keep their spinner at all times, but without a size, transparent or above the window.
  const shown = (element) => {
    const box = element?.getBoundingClientRect();
    const hasRoom = box?.width > 0 && box.height > 0 && box.bottom + scrollY > 0 && box.right + scrollX > 0;
    return hasRoom && element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  };
  const ends = (animation) => Number.isFinite(animation.effect?.getComputedTiming().endTime);
  // Set in the midst of the quiet, a timer may be the next of a chain. After five of its delays it only ticks.
  const onlyTicks = ({ since, delay }) => since > now - quietMs + 500 && quietMs > 5 * delay;
  const isAwaited = (timer) => !onlyTicks(timer) && timer.since + timer.delay < now + leftMs;
  return (
    [...(window[Symbol.for("e2e-verify.timers")]?.values() ?? [])].some(isAwaited) ||
    document.querySelector("meta[http-equiv=refresh i]") !== null ||
    [...document.querySelectorAll(spinners)].some(shown) ||
    document.getAnimations().some((each) => each.playState === "running" && (ends(each) || shown(each.effect?.target)))
  );
};
