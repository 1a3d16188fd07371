// Joins the frames' results. Of an element, only its selector leaves the page.
async ([partials, options]) => {
  const results = await axe.finishRun(JSON.parse(partials), options);
  const isPartlyObscured = (node) =>
    [...node.any, ...node.all, ...node.none].some((check) => check.data?.messageKey === "elmPartiallyObscured");
  const joined = (selectors) => selectors.flat().join(" >> ");
  const brief = (rules, counts) =>
    rules
      .map(({ id, impact, help, nodes }) => ({
        id,
        help,
        impact: impact ?? "unknown",
        targets: nodes.filter(counts).map((node) => ({ short: joined(node.target), by_position: joined(node.ancestry) })),
      }))
      .filter((rule) => rule.targets.length);
  return {
    version: results.testEngine.version,
    passed: results.passes.length,
    violations: brief(results.violations, () => true),
    incomplete: brief(results.incomplete, (node) => !isPartlyObscured(node)),
  };
};
