// Starts a worker. Its first message is the address of its bindings and its compiled module, which the
// page compiles once for the whole pool. The module's `main` then takes over the messages.
/** @param {MessageEvent<[string, WebAssembly.Module]>} message */
onmessage = ({ data: [bindings, module] }) => {
  importScripts(bindings);
  wasm_bindgen.initSync({ module });
};

// The page hears of errors, but not of rejections.
/** @param {PromiseRejectionEvent} event */
onunhandledrejection = ({ reason }) => reportError(reason);
