#include "attribute/lender.h"

#include "base/heap.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* An interval this many times the usual length has stalled, which says nothing about the others of its stack. */
#define STALL_FACTOR 50

struct account_key {
    uint64_t thread;
    uint64_t row;
};

struct account {
    struct account_key key;
    struct heap shares;
    uint64_t last_charge_ns;
    double earlier_charges_ns;
    uint64_t charge_count;
    uint64_t stack_count;
    offcpu_stack stack_of_next_charge;
};

struct share_key {
    struct account_key account;
    uint64_t stack;
};

struct share {
    struct share_key key;
    struct heap_node node;
    uint64_t seen_count;
    uint64_t seen_ns;
    uint64_t lent_ns;
};

struct waiting_charge {
    struct waiting_charge *next;
    struct account *account;
    struct charge charge;
};

void lender_init(struct lender *lender, void (*settle)(void *context, const struct charge *charge), void *context)
{
    *lender = (struct lender){.settle = settle, .context = context};
    table_init(&lender->accounts, sizeof(struct account_key), sizeof(struct account));
    table_init(&lender->shares, sizeof(struct share_key), sizeof(struct share));
}

static void deinit_account(void *account)
{
    heap_deinit(&((struct account *)account)->shares);
}

static void forget_oldest(struct lender *lender)
{
    struct waiting_charge *oldest = lender->oldest;
    lender->oldest = oldest->next;
    free(oldest);
}

void lender_deinit(struct lender *lender)
{
    while (lender->oldest)
        forget_oldest(lender);
    table_deinit(&lender->accounts, deinit_account);
    table_deinit(&lender->shares, NULL);
}

static struct share *share_of(const struct heap_node *node)
{
    return (struct share *)((const char *)node - offsetof(struct share, node));
}

static bool is_further_behind(const struct heap_node *first_node, const struct heap_node *second_node)
{
    const struct share *first = share_of(first_node);
    const struct share *second = share_of(second_node);
    return (double)first->lent_ns * (double)second->seen_ns < (double)second->lent_ns * (double)first->seen_ns;
}

static struct account *obtain_account(struct lender *lender, int32_t tid, uint32_t cpu, const struct offcpu_row *row)
{
    struct account *account =
        table_obtain(&lender->accounts, &(struct account_key){thread_key(tid, cpu), (uintptr_t)row});
    if (account)
        account->shares.precedes = is_further_behind;
    return account;
}

static int add_weight(struct lender *lender, struct account *account, offcpu_stack stack, uint64_t ns)
{
    struct share *share = table_obtain(&lender->shares, &(struct share_key){account->key, stack});
    if (!share)
        return -ENOMEM;

    account->stack_count++;
    share->seen_ns += ns ? ns : 1;
    if (++share->seen_count == 1)
        return heap_push(&account->shares, &share->node) ? 0 : -ENOMEM;
    heap_reorder(&account->shares, &share->node);
    return 0;
}

/* A stack whose intervals are all long raises its own limit. */
static int weigh_by_last_charge(struct lender *lender, struct account *account, offcpu_stack stack)
{
    const struct share *share = table_find(&lender->shares, &(struct share_key){account->key, stack});
    double usual_ns = account->charge_count > 1 ? account->earlier_charges_ns / (double)(account->charge_count - 1) : 0;
    if (share)
        usual_ns = fmax(usual_ns, (double)share->seen_ns / (double)share->seen_count);
    bool has_stalled = usual_ns > 0 && (double)account->last_charge_ns > STALL_FACTOR * usual_ns;
    return add_weight(lender, account, stack,
                      has_stalled ? (uint64_t)(STALL_FACTOR * usual_ns) : account->last_charge_ns);
}

int lender_offer(struct lender *lender, const struct step *step, offcpu_stack stack, bool was_charged)
{
    struct account *account = obtain_account(lender, step->tid, step->place.cpu, step->row);
    if (!account)
        return -ENOMEM;
    if (was_charged)
        return weigh_by_last_charge(lender, account, stack);
    account->stack_of_next_charge = stack;
    return 0;
}

int lender_offer_time(struct lender *lender, const struct step *step, const struct offcpu_row *row, offcpu_stack stack)
{
    struct account *account = obtain_account(lender, step->tid, step->place.cpu, row);
    return account ? add_weight(lender, account, stack, step->cost) : -ENOMEM;
}

static void settle(struct lender *lender, struct account *account, struct charge charge)
{
    struct heap_node *node = heap_top(&account->shares);
    if (node) {
        charge.label.stack = (offcpu_stack)share_of(node)->key.stack;
        charge.borrowed_worth_ns =
            (account->earlier_charges_ns + (double)account->last_charge_ns) / (double)account->stack_count;
        share_of(node)->lent_ns += charge.ns;
        heap_reorder(&account->shares, node);
    }
    *(node ? &lender->lent_ns : &lender->unlent_ns) += charge.ns;
    lender->settle(lender->context, &charge);
}

int lender_charge(struct lender *lender, const struct charge *charge)
{
    struct account *account = obtain_account(lender, charge->place.tid, charge->place.cpu, charge->label.leaf);
    if (!account)
        return -ENOMEM;

    account->earlier_charges_ns += (double)account->last_charge_ns;
    account->last_charge_ns = charge->ns;
    account->charge_count++;
    if (account->stack_of_next_charge && weigh_by_last_charge(lender, account, account->stack_of_next_charge))
        return -ENOMEM;
    account->stack_of_next_charge = OFFCPU_EMPTY_STACK;

    if (heap_top(&account->shares)) {
        settle(lender, account, *charge);
        return 0;
    }

    struct waiting_charge *waiting = malloc(sizeof(*waiting));
    if (!waiting)
        return -ENOMEM;
    *waiting = (struct waiting_charge){NULL, account, *charge};
    *(lender->oldest ? &lender->newest->next : &lender->oldest) = waiting;
    lender->newest = waiting;
    return 0;
}

void lender_advance(struct lender *lender, uint64_t now)
{
    for (; lender->oldest; forget_oldest(lender)) {
        const struct waiting_charge *oldest = lender->oldest;
        bool is_overdue = now == UINT64_MAX || now - oldest->charge.place.time > LENDER_PATIENCE_NS;
        if (!is_overdue && !heap_top(&oldest->account->shares))
            break;
        settle(lender, oldest->account, oldest->charge);
    }
}
