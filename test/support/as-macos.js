// With `--import`, makes the program follow changes as it does on macOS, where events are only hints.
Object.defineProperty(process, "platform", { value: "darwin" });
