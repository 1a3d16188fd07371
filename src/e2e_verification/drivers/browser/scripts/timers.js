// Keeps the page's pending timers where busy.js finds them.
() => {
  const pending = (window[Symbol.for("e2e-verify.timers")] = new Map());
  const now = performance.now.bind(performance);
  for (const [name, repeats] of [["setTimeout", false], ["setInterval", true]]) {
    window[name] = new Proxy(window[name], {
      apply(set, self, [work, delay, ...more]) {
        if (typeof work !== "function") return Reflect.apply(set, self, [work, delay, ...more]);
        const timer = { since: now(), delay: Number(delay) || 0 };
        const run = function (...given) {
          repeats ? (timer.since = now()) : pending.delete(id);
          return Reflect.apply(work, this, given);
        };
        const id = Reflect.apply(set, self, [run, delay, ...more]);
        pending.set(id, timer);
        return id;
      },
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    window[name] = new Proxy(window[name], {
      apply: (clear, self, given) => (pending.delete(given[0]), Reflect.apply(clear, self, given)),
    });
  }
};
