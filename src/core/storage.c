#include "core/storage.h"

#include "core/backend.h"
#include "core/error.h"

#include <stdlib.h>

cumat_status storage_wrap(storage **out, device *dev, void *data)
{
    storage *memory = malloc(sizeof *memory);
    if (!memory)
        return out_of_host_memory();
    *memory = (storage){.references = 1, .dev = dev, .data = data};
    *out = memory;
    return CUMAT_OK;
}

static cumat_status allocate(storage **out, device *dev, int64_t bytes, bool zeroed, bool is_scratch)
{
    storage *memory = NULL;
    TRY(storage_wrap(&memory, dev, NULL));
    memory->bytes = bytes;
    memory->is_scratch = is_scratch;
    cumat_status status = bytes > 0 ? dev->backend->allocate(dev, memory, zeroed) : CUMAT_OK;
    if (status != CUMAT_OK) {
        free(memory);
        return status;
    }
    /* Only the computing thread allocates, so the peak has one writer. */
    dev->peak_bytes = max_i64(dev->peak_bytes, atomic_fetch_add(&dev->bytes_in_use, bytes) + bytes);
    storage_use(memory);
    *out = memory;
    return CUMAT_OK;
}

cumat_status storage_allocate(storage **out, device *dev, int64_t bytes, bool zeroed)
{
    return allocate(out, dev, bytes, zeroed, false);
}

cumat_status storage_scratch(storage **out, device *dev, int64_t bytes)
{
    scratch_reserve *r = &dev->reserve;
    if (!r->block || r->part_count == MAX_RESERVED_PARTS || scratch_part(bytes) > r->block->bytes - r->used)
        return allocate(out, dev, bytes, false, true);
    *out = &r->parts[r->part_count++];
    **out = (storage){.references = 1, .dev = dev, .data = (char *)r->block->data + r->used, .is_reserved = true};
    r->used += scratch_part(bytes);
    return CUMAT_OK;
}

cumat_status begin_reserve(device *dev, int64_t bytes)
{
    scratch_reserve *r = &dev->reserve;
    if (r->nesting == 0 && bytes > 0)
        TRY(allocate(&r->block, dev, bytes, false, true));
    r->nesting++;
    return CUMAT_OK;
}

cumat_status end_reserve(device *dev, cumat_status status)
{
    scratch_reserve *r = &dev->reserve;
    if (--r->nesting == 0) {
        storage_release(r->block);
        r->block = NULL;
    }
    return status;
}

storage *storage_retain(storage *memory)
{
    atomic_fetch_add_explicit(&memory->references, 1, memory_order_relaxed);
    return memory;
}

void storage_release(storage *memory)
{
    if (!memory || atomic_fetch_sub_explicit(&memory->references, 1, memory_order_acq_rel) > 1)
        return;
    device *dev = memory->dev;
    if (memory->is_reserved) {
        dev->reserve.used = (char *)memory->data - (char *)dev->reserve.block->data;
        dev->reserve.part_count--;
        return;
    }
    if (memory->bytes == 0 && !memory->release) {
        free(memory);
        return;
    }
    if (!memory->in_graph)
        atomic_fetch_sub(&dev->bytes_in_use, memory->bytes);
    dev->backend->release(dev, memory);
}

static void add_to_list(storage_list *list, storage *memory)
{
    if (list->count == list->capacity) {
        storage **items = reallocarray(list->items, 2 * list->capacity + 16, sizeof(storage *));
        list->is_incomplete |= !items;
        if (!items)
            return;
        list->items = items;
        list->capacity = 2 * list->capacity + 16;
    }
    memory->listed++;
    list->items[list->count++] = storage_retain(memory);
}

void storage_list_release(storage_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        list->items[i]->listed--;
        storage_release(list->items[i]);
    }
    free(list->items);
}

void storage_use(storage *memory)
{
    if (memory->dev->recording)
        add_to_list(memory->dev->recording, memory);
    else if (memory->dev->capturing)
        memory->in_graph = true;
}

void storage_finish(storage *memory)
{
    if (memory->release)
        memory->release(memory->owner);
    free(memory);
}
