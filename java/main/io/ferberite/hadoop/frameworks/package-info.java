/**
 * What Avro, Pig and streaming jobs say about the fields of their keys. None of those is a
 * dependency, so their classes are known by name.
 */
package io.ferberite.hadoop.frameworks;
