// Scans this document alone, and names its frames.
async ([written, options]) => {
  const context = JSON.parse(written) ?? document;
  axe.configure({ noHtml: true });
  const frames = axe.utils.getFrameContexts(context, options).map(({ frameSelector, frameContext }) => {
    const frame = axe.utils.shadowSelect(frameSelector);
    return {
      selector: frameSelector,
      label: frame?.id ? `#${frame.id}` : [frameSelector].flat().join(" >> "),
      context: frameContext,
      // Without scripts no timer fires, and axe would never finish.
      runs_scripts: !frame?.hasAttribute("sandbox") || frame.sandbox.contains("allow-scripts"),
    };
  });
  return { frames, partial: JSON.stringify(await axe.runPartial(context, options)) };
};
