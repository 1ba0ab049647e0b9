package pages

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/gin-gonic/gin"
)

// rateField is a rate's place in the form.
type rateField struct {
	name string
	rate *ledger.Amount
}

func rateFields(r *ledger.Rates) []rateField {
	return []rateField{{"input", &r.Input}, {"output", &r.Output}, {"cache_read", &r.CacheRead}, {"cache_write", &r.CacheWrite}}
}

func capField(member string) string { return "cap_" + member }

func (p *pages) showCredits(c *gin.Context) error { return p.renderCredits(c, &ui.Form{}) }

// renderCredits fills from the plan whatever the form does not have.
func (p *pages) renderCredits(c *gin.Context, form *ui.Form) error {
	ctx := c.Request.Context()
	plan, err := p.engine.Ledger.Plan(ctx)
	if err != nil {
		return err
	}
	if !form.Has("prepaid") {
		form.Values = url.Values{"amount": form.Values["amount"], "prepaid": {strconv.FormatBool(plan.Prepaid)}, "allowance": {plan.Allowance.String()}}
		for _, f := range rateFields(&plan.Rates) {
			form.Set(f.name, f.rate.String())
		}
		if plan.Cap != nil {
			form.Set("cap", plan.Cap.String())
		}
		for member, limit := range plan.Caps {
			form.Set(capField(member), limit.String())
		}
	}
	standing, err := p.engine.Ledger.Standing(ctx, "")
	if err != nil {
		return err
	}
	all, err := p.Members.List(ctx)
	if err == nil {
		ui.Render(c, form.Status(), creditsPage(form, plan, standing, all))
	}
	return err
}

// amount reads a field that must not be negative.
func amount(ctx context.Context, form *ui.Form, name string) ledger.Amount {
	a, err := ledger.ParseAmount(form.Get(name))
	if err != nil || a < 0 {
		form.Reject(name, tr(ctx, "bad_amount"))
	}
	return a
}

func (p *pages) setPlan(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	plan := ledger.Plan{Prepaid: form.Get("prepaid") == "true", Allowance: amount(ctx, form, "allowance"), Caps: map[string]ledger.Amount{}}
	for _, f := range rateFields(&plan.Rates) {
		if *f.rate = amount(ctx, form, f.name); *f.rate > ledger.MaxRate {
			form.Reject(f.name, tr(ctx, "bad_rate", "Max", credits(ctx, ledger.MaxRate)))
		}
	}
	if form.Text("cap") != "" {
		plan.Cap = new(amount(ctx, form, "cap"))
	}
	all, err := p.Members.List(ctx)
	if err != nil {
		return err
	}
	for _, m := range all {
		if form.Text(capField(m.ID)) != "" {
			plan.Caps[m.ID] = amount(ctx, form, capField(m.ID))
		}
	}
	if !form.Valid() {
		return p.renderCredits(c, form)
	}
	return saved(c, form, p.engine.Ledger.SetPlan(ctx, plan), p.renderCredits)
}

func (p *pages) grant(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	a, err := ledger.ParseAmount(form.Get("amount"))
	if err != nil || a == 0 || form.Get("id") == "" {
		form.Reject("amount", tr(ctx, "bad_amount"))
		return p.renderCredits(c, form)
	}
	err = p.engine.Ledger.Grant(ctx, form.Get("id")+" "+a.String(), a)
	if errors.Is(err, ledger.ErrOverdrawn) {
		form.Reject("amount", tr(ctx, "overdrawn"))
		return p.renderCredits(c, form)
	} else if err == nil {
		ui.Redirect(c, creditsPath, tr(ctx, "saved"))
	}
	return err
}

// report is a month's use.
type report struct {
	month time.Time
	// byDay has a row for each member on each day.
	byDay, byMember []ledger.Use
	total           ledger.Use
}

func (p *pages) showUsage(c *gin.Context) error {
	ctx := c.Request.Context()
	month, err := time.Parse(ledger.MonthLayout, cmp.Or(c.Query("month"), time.Now().In(ui.Location(ctx)).Format(ledger.MonthLayout)))
	if err != nil {
		ui.NotFound(c)
		return nil
	}
	r := report{month: month}
	if r.byDay, err = p.engine.Ledger.Uses(ctx, month); err != nil {
		return err
	}
	places := map[string]int{}
	for _, use := range r.byDay {
		if _, ok := places[use.Member]; !ok {
			places[use.Member], r.byMember = len(r.byMember), append(r.byMember, ledger.Use{Name: use.Name})
		}
		for _, sum := range []*ledger.Use{&r.byMember[places[use.Member]], &r.total} {
			sum.Messages, sum.Usage, sum.Cost = sum.Messages+use.Messages, sum.Usage.Add(use.Usage), sum.Cost+use.Cost
		}
	}
	slices.SortStableFunc(r.byMember, func(a, b ledger.Use) int { return cmp.Compare(b.Cost, a.Cost) })
	ui.Render(c, http.StatusOK, usagePage(r))
	return nil
}
