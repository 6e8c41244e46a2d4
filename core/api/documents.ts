/** One complaint of a {@link Schema}. */
export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** What a {@link Schema} makes of a value. */
export type SchemaResult<T> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** Any Standard Schema, such as one from any copy of zod 3.24 or later. */
export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => SchemaResult<T> | Promise<SchemaResult<T>>;
  };
}

/** A part of a YAML file that knows where it stands. */
export interface Located<T = unknown> {
  readonly value: T;
  readonly file: string;
  /** Undefined for configuration that did not come from a file. */
  readonly line: number | undefined;
  /** The part under these keys or indexes; its value is undefined when there is none. */
  at(...path: (string | number)[]): Located;
  /** Another value at the same place. */
  withValue<U>(value: U): Located<U>;
  /** An error to throw, which adds the file, line and key to the message. */
  error(message: string): Error;
  /**
   * Validates the value, and throws an error with the line and a likely fix. Keys and choices may
   * be typed in any letter case, and a key with nothing after it counts as absent.
   */
  parse<U>(schema: Schema<U>): Promise<Located<U>>;
}
