import "reflect-metadata";
import { container, injectable, Lifecycle, type DependencyContainer } from "tsyringe";

export { inject } from "tsyringe";

export type Service<T = unknown> = new (...dependencies: never[]) => T;

/** Every service class whose module has loaded so far. Modules load on demand, so it grows. */
const classes: Service[] = [];
const perClientClasses = new Set<Service>();

/**
 * Marks a class of which each host has one, made when first needed. Set `perClient` if its answers
 * depend on which workspaces are the fleet: each command that a server answers then gets its own.
 */
export function service({ perClient = false } = {}) {
  return (target: Service): void => {
    injectable()(target);
    classes.push(target);
    if (perClient) perClientClasses.add(target);
  };
}

/** One host's tsyringe container. Nothing is registered on the global one, so hosts share nothing. */
export class Services {
  private readonly container: DependencyContainer;
  private registered = 0;

  constructor(private readonly parent?: Services) {
    this.container = (parent?.container ?? container).createChildContainer();
  }

  /** Services that have their own instances of the `perClient` classes, and share all others with these. */
  forClient(): Services {
    return new Services(this);
  }

  provide<T>(token: Service<T>, instance: T): this {
    this.container.registerInstance(token as new () => T, instance);
    return this;
  }

  get<T>(token: Service<T>): T {
    for (; this.registered < classes.length; this.registered++) {
      const useClass = classes[this.registered] as new () => unknown;
      if (!this.container.isRegistered(useClass)) this.register(useClass);
    }
    return this.container.resolve(token as new () => T);
  }

  /** Disposes of every service that was made. */
  async dispose(): Promise<void> {
    await this.container.dispose();
  }

  private register(useClass: new () => unknown): void {
    const { parent } = this;
    if (parent && !perClientClasses.has(useClass)) {
      this.container.register(useClass, { useFactory: () => parent.get(useClass) });
    } else {
      this.container.register(useClass, { useClass }, { lifecycle: Lifecycle.Singleton });
    }
  }
}
