/* Describes the shader in the module's metadata. */
#include "dxil/translator.h"

#include <stdio.h>

static bc_metadata number(dx_translator *t, bc_type type, uint64_t value)
{
    return ir_bc_wrap(&t->b, ir_bc_scalar(&t->b, type, value));
}

typedef struct list {
    dx_translator *t;
    uint32_t count;
    bc_metadata items[12];
} list;

static void add(list *l, bc_metadata item)
{
    l->items[l->count++] = item;
}

static void add_numbers(list *l, bc_type type, const uint32_t *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        add(l, number(l->t, type, values[i]));
}

/* Null if it is empty. */
static bc_metadata finish(const list *l)
{
    return l->count ? ir_bc_node(&l->t->b, l->items, l->count) : 0;
}

static bc_metadata numbers(dx_translator *t, const uint32_t *values, uint32_t count)
{
    list l = {.t = t};
    add_numbers(&l, BC_I32, values, count);
    return finish(&l);
}

/* Stands for the resource's variable. The validator counts a texel's components in its type. */
static bc_value symbol_of(dx_translator *t, const dx_resource *r)
{
    bc_module *b = &t->b;
    bc_type type = r->component >= DX_FLOAT ? BC_F32 : r->component >= DX_SINT64 ? BC_I64 : BC_I32;
    if (r->components > 1)
        type = ir_bc_type(b, NULL, BC_VECTOR, BC_LIST(r->components, type));
    if (r->size)
        type = ir_bc_type(b, NULL, BC_ARRAY, BC_LIST(r->size / 4, type));
    char name[32];
    snprintf(name, sizeof name, "struct.%c%u", r->mapping.register_kind, r->id);
    type = ir_bc_type(b, name, BC_STRUCT, BC_LIST(false, type));
    if (r->mapping.count != 1)
        type = ir_bc_type(b, NULL, BC_ARRAY, BC_LIST(r->mapping.count, type));
    return ir_bc_empty(b, ir_bc_type(b, NULL, BC_POINTER, BC_LIST(type, 0)), BC_UNDEF);
}

static bc_metadata describe_resource(dx_translator *t, const dx_resource *r)
{
    enum { COMPONENT_TYPE, ATOMIC64_USE = 3 };
    list l = {.t = t}, more = {.t = t};
    add_numbers(&l, BC_I32, &r->id, 1);
    add(&l, ir_bc_wrap(&t->b, symbol_of(t, r)));
    add(&l, ir_bc_text(&t->b, ""));
    add_numbers(&l, BC_I32,
                BC_LIST(r->mapping.place.space, r->mapping.place.first_register,
                        r->mapping.count ? r->mapping.count : UINT32_MAX,
                        r->view == DX_CBV       ? r->size
                        : r->view == DX_SAMPLER ? r->compares
                                                : r->shape));
    if (r->view == DX_SRV)
        add_numbers(&l, BC_I32, BC_LIST(0));
    if (r->view == DX_UAV)
        add_numbers(&l, BC_I1, BC_LIST(r->is_coherent, false, r->is_ordered));
    if (r->component)
        add_numbers(&more, BC_I32, BC_LIST(COMPONENT_TYPE, r->component));
    if (r->has_atomic64)
        add_numbers(&more, BC_I32, BC_LIST(ATOMIC64_USE, true));
    add(&l, finish(&more));
    return finish(&l);
}

static bc_metadata describe_resources(dx_translator *t)
{
    list views = {.t = t};
    for (uint32_t view = 0; t->resources.count && view < DX_VIEW_COUNT; view++) {
        ir_words all = {0};
        for (uint32_t i = 0; i < t->resources.count; i++)
            if (t->resources.items[i].view == view)
                ir_push(t->m->context, &all, describe_resource(t, &t->resources.items[i]));
        add(&views, all.count ? ir_bc_node(&t->b, all.items, all.count) : 0);
    }
    return finish(&views);
}

static bc_metadata describe_element(dx_translator *t, uint32_t id, const dx_element *e)
{
    enum { STREAM, USED = 3 };
    list l = {.t = t}, more = {.t = t};
    add_numbers(&l, BC_I32, &id, 1);
    add(&l, ir_bc_text(&t->b, e->name));
    add_numbers(&l, BC_I8, BC_LIST(e->component, e->semantic));
    add(&l, numbers(t, BC_LIST_OF(e->index, 1, 2, 3), e->rows));
    add_numbers(&l, BC_I8, BC_LIST(e->interpolation));
    add_numbers(&l, BC_I32, BC_LIST(e->rows));
    add_numbers(&l, BC_I8, BC_LIST(e->columns));
    add_numbers(&l, BC_I32, BC_LIST(e->row == DX_NO_ROW ? UINT32_MAX : e->row));
    add_numbers(&l, BC_I8, BC_LIST(e->row == DX_NO_ROW ? UINT32_MAX : e->column));
    if (e->stream)
        add_numbers(&more, BC_I32, BC_LIST(STREAM, e->stream));
    if (e->used)
        add_numbers(&more, BC_I32, BC_LIST(USED, e->used));
    add(&l, finish(&more));
    return finish(&l);
}

static bc_metadata describe_signatures(dx_translator *t)
{
    list signatures = {.t = t};
    bool has_any = false;
    for (const dx_signature *s = t->signatures; s < t->signatures + DX_SIGNATURE_COUNT; s++) {
        ir_words all = {0};
        for (uint32_t i = 0; i < s->elements.count; i++)
            ir_push(t->m->context, &all, describe_element(t, i, &s->elements.items[i]));
        add(&signatures, all.count ? ir_bc_node(&t->b, all.items, all.count) : 0);
        has_any |= all.count != 0;
    }
    return has_any ? finish(&signatures) : 0;
}

static bc_metadata describe_stage(dx_translator *t)
{
    enum { FLAGS, GEOMETRY_STATE, DOMAIN_STATE, HULL_STATE, THREADS, SIXTY_FOUR = 0x42800000 };
    static const uint8_t tags[] = {[DX_GEOMETRY] = GEOMETRY_STATE, HULL_STATE, DOMAIN_STATE, THREADS};
    list properties = {.t = t}, state = {.t = t};
    if (t->features) {
        add_numbers(&properties, BC_I32, BC_LIST(FLAGS));
        add_numbers(&properties, BC_I64, &t->features, 1);
    }
    if (t->stage == DX_COMPUTE) {
        add_numbers(&state, BC_I32, t->group_size, 3);
    } else if (t->stage == DX_GEOMETRY) {
        add_numbers(&state, BC_I32,
                    BC_LIST(t->input_primitive, t->output_vertices, t->streams, t->output_primitive, t->instances));
    } else if (t->stage == DX_DOMAIN) {
        add_numbers(&state, BC_I32, BC_LIST(t->domain, t->input_vertices));
    } else if (t->stage == DX_HULL) {
        add(&state, ir_bc_wrap(&t->b, t->patch_function));
        add_numbers(&state, BC_I32,
                    BC_LIST(t->input_vertices, t->output_vertices, t->domain, t->partitioning, t->output_primitive));
        add_numbers(&state, BC_F32, BC_LIST(SIXTY_FOUR));
    }
    if (state.count) {
        add_numbers(&properties, BC_I32, BC_LIST(tags[t->stage]));
        add(&properties, finish(&state));
    }
    return finish(&properties);
}

void ir_dx_add_metadata(dx_translator *t)
{
    static const char profiles[][3] = {"ps", "vs", "gs", "hs", "ds", "cs"};
    bc_module *b = &t->b;
    list model = {.t = t}, entry = {.t = t};
    bc_metadata producer = ir_bc_node(b, BC_LIST(ir_bc_text(b, "shale")));
    bc_metadata version = numbers(t, BC_LIST(1, t->model - 60));
    bc_metadata validator = numbers(t, BC_LIST(1, t->needs_validator_8 ? 8 : 7));
    add(&model, ir_bc_text(b, profiles[t->stage]));
    add_numbers(&model, BC_I32, BC_LIST(6, t->model - 60));
    bc_metadata profile = finish(&model), resources = describe_resources(t);
    add(&entry, ir_bc_wrap(b, t->main));
    add(&entry, ir_bc_text(b, "main"));
    add(&entry, describe_signatures(t));
    add(&entry, resources);
    add(&entry, describe_stage(t));
    bc_metadata entry_point = finish(&entry);

    ir_bc_name_node(b, "llvm.ident", producer);
    ir_bc_name_node(b, "dx.version", version);
    ir_bc_name_node(b, "dx.valver", validator);
    ir_bc_name_node(b, "dx.shaderModel", profile);
    if (resources)
        ir_bc_name_node(b, "dx.resources", resources);
    ir_bc_name_node(b, "dx.entryPoints", entry_point);
}
