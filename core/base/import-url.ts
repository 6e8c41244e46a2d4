/**
 * Imports a file, or a package that is only an ES module. It stays outside the program's bundle,
 * because code from V8's cache cannot call `import()`.
 */
export const importUrl = (url: URL | string): Promise<unknown> => import(String(url));
