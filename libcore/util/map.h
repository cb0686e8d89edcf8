/* A hash table from byte strings to indexes in the caller's array. A zeroed map is empty. */
#pragma once

#include "libcore/util/base.h"

struct rt_map_slot {
	void *key;
	size_t length, value;
	uint64_t hash;
};

struct rt_map {
	struct rt_map_slot *slots;
	size_t size, count;
};

static inline struct rt_map_slot *rt_map_probe(const struct rt_map *map, const void *key,
					       size_t length, uint64_t hash)
{
	for (uint64_t at = hash ^ hash >> 32;; at++) {
		struct rt_map_slot *slot = &map->slots[at & (map->size - 1)];

		if (!slot->key || (slot->hash == hash && slot->length == length &&
				   !memcmp(slot->key, key, length)))
			return slot;
	}
}

/* Returns the key's value, or -ENOENT. */
static inline ssize_t rt_map_get(const struct rt_map *map, const void *key, size_t length)
{
	const struct rt_map_slot *slot =
		map->size ? rt_map_probe(map, key, length, rt_hash(RT_HASH_START, key, length)) :
			    NULL;

	return slot && slot->key ? (ssize_t)slot->value : -ENOENT;
}

static inline int rt_map_enlarge(struct rt_map *map)
{
	struct rt_map larger = { NULL, map->size ? 2 * map->size : 16, map->count };

	larger.slots = calloc(larger.size, sizeof(*larger.slots));
	if (!larger.slots)
		return -ENOMEM;
	for (const struct rt_map_slot *old = map->slots; old && old < map->slots + map->size; old++)
		if (old->key)
			*rt_map_probe(&larger, old->key, old->length, old->hash) = *old;
	free(map->slots);
	*map = larger;
	return 0;
}

static inline int rt_map_put(struct rt_map *map, const void *key, size_t length, size_t value)
{
	uint64_t hash = rt_hash(RT_HASH_START, key, length);
	struct rt_map_slot *slot;

	if (2 * map->count >= map->size && rt_map_enlarge(map))
		return -ENOMEM;
	slot = rt_map_probe(map, key, length, hash);
	if (!slot->key) {
		slot->key = malloc(length + 1);
		if (!slot->key)
			return -ENOMEM;
		memcpy(slot->key, key, length);
		map->count++;
	}
	*slot = (struct rt_map_slot){ slot->key, length, value, hash };
	return 0;
}

static inline void rt_map_free(struct rt_map *map)
{
	for (size_t i = 0; i < map->size; i++)
		free(map->slots[i].key);
	free(map->slots);
	*map = (struct rt_map){ 0 };
}
