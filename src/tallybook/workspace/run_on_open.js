// A JupyterLab extension that runs a notebook when it first comes to the front, if its code is exactly Tallybook's.
(() => {
  const shipped = new Set(SHIPPED_CODE.map(cells => JSON.stringify(cells)));
  const seen = new WeakSet();

  function isShipped(panel) {
    const cells = [...panel.model.cells].filter(cell => cell.type === "code");
    return shipped.has(JSON.stringify(cells.map(cell => cell.sharedModel.getSource().trimEnd()).filter(Boolean)));
  }

  async function runOnce(app, panel) {
    if (!panel?.model?.cells || !panel.sessionContext) return;
    await panel.context.ready;
    await panel.sessionContext.ready;
    await panel.sessionContext.session?.kernel?.info;
    // The command acts on whichever notebook is in front, which may be another by now.
    if (seen.has(panel) || app.shell.currentWidget !== panel) return;
    seen.add(panel);
    if (!isShipped(panel)) return;
    const done = app.commands.execute("notebook:run-all-cells");
    panel.content.activeCellIndex = 0;
    await done;
  }

  const plugin = {
    id: "tallybook:run-on-open",
    autoStart: true,
    activate(app) {
      app.restored.then(() => {
        app.shell.currentChanged.connect(() => runOnce(app, app.shell.currentWidget));
        runOnce(app, app.shell.currentWidget);
      });
    },
  };

  // What a built extension gives JupyterLab's loader. This one imports nothing, so it needs no build.
  (window._JUPYTERLAB ??= {}).tallybook = { init() {}, get: async () => () => ({ __esModule: true, default: plugin }) };
})();
