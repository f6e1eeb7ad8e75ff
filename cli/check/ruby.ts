import { type Json, type JsonObject, toText } from '../../functions/support/json.ts';

// Cloud Controller's validators are written in Ruby, and these follow its way of counting.

/** It skips an optional field that is null or false. */
export const isGiven = (value: Json | undefined): boolean => value !== undefined && value !== null && value !== false;

export const lengthOf = (text: string): number => [...text].length;

/** Rails writes each of these characters as an escape of six. */
export const jsonLength = (value: JsonObject): number =>
  lengthOf(toText(value).replace(/[<>&\u2028\u2029]/g, '\\uXXXX'));

export const tooLong = (length: number, limit: number): string =>
  `has ${length.toLocaleString('en-US')} characters, and may have ${limit.toLocaleString('en-US')}`;
