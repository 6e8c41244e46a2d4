import "reflect-metadata";
import { Lifecycle, scoped } from "tsyringe";

export { container, inject, type DependencyContainer } from "tsyringe";

/** Marks a class of which each host has one, made when first needed. */
export const service = <T>() => scoped<T>(Lifecycle.ContainerScoped);
