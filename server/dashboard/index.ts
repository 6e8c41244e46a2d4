import type { Route } from "../http/route.js";

export const dashboardRoutes: readonly Route[] = [];
