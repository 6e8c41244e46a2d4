import type { Route } from "./route.js";

export const eventRoutes: readonly Route[] = [];
