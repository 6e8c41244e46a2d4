import { definePlugin } from "fleetmeta/plugin";

export default definePlugin({ apiVersion: 1, name: "collection", setup: () => ({}) });
