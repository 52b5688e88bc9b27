/**
 * Which classes can be taken apart and put together again without the user's serializer, with the
 * result that it would give, and how.
 */
package io.ferberite.spark.objects;
