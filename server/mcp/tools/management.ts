import type { Offer } from "../connection.js";

export const managementTools: readonly Offer[] = [];
