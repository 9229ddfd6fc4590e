package fabric

import (
	"cmp"
	"maps"
	"slices"

	"azrig/internal/list"
)

const (
	// MaxRounds is the most that a fabric of any size takes.
	MaxRounds     = pairRounds + togetherTries
	pairRounds    = 5
	togetherTries = 2
	// hopelessRounds without a pair that passes end the search.
	hopelessRounds = 3
	// fewHosts are too few for one round to show the usual rate, so all their pairs are tried.
	fewHosts = 4
	// strikes is how many runs with sound partners a host must fail to be blamed.
	strikes = 3

	// pairShare of the usual rate passes a pair, and togetherShare all the hosts at once.
	pairShare     = 0.85
	togetherShare = 0.6
)

// standing is what a fabric's runs show so far. One slow link sets the pace of a
// whole run, so a run that passes clears both its hosts, and one that fails names nobody.
type standing struct {
	*Fabric
	// pairs has each host's runs, and together those of more than two hosts.
	pairs    map[string][]Run
	together []Run
	rounds   int
	// usual is the rate of a sound pair here, and minimum the least that it should be, or 0.
	usual, minimum float64
	sound          map[string]bool
}

func (f *Fabric) standing() *standing {
	s := &standing{Fabric: f, minimum: f.minimumRate(), pairs: map[string][]Run{}, sound: map[string]bool{}}
	best := map[string]float64{}
	for _, run := range f.Runs {
		s.rounds = max(s.rounds, run.Round)
		if !run.isPair() {
			s.together = append(s.together, run)
			continue
		}
		for _, host := range run.Hosts {
			s.pairs[host] = append(s.pairs[host], run)
			if run.Trouble == "" {
				best[host] = max(best[host], run.Rate)
			}
		}
	}
	s.usual = upperQuartile(best)
	for host, runs := range s.pairs {
		s.sound[host] = slices.ContainsFunc(runs, s.passes)
	}
	return s
}

// upperQuartile is not pulled down by slow hosts and their partners, as a median would be.
func upperQuartile(byHost map[string]float64) float64 {
	if len(byHost) == 0 {
		return 0
	}
	return slices.Sorted(maps.Values(byHost))[len(byHost)*3/4]
}

// least is the rate that passes a run. The size's minimum is held against the
// usual rate alone, so that noise around it tells no hosts apart.
func (s *standing) least(run Run) float64 {
	if run.isPair() {
		return pairShare * s.usual
	}
	return togetherShare * s.usual
}

func (s *standing) passes(run Run) bool {
	return run.Trouble == "" && run.Rate >= s.least(run) && s.usual >= s.minimum
}

func (s *standing) fails(run Run) bool { return run.Trouble != Unread && !s.passes(run) }

func (s *standing) suspect(host string) bool {
	return !s.sound[host] && slices.ContainsFunc(s.pairs[host], s.fails)
}

// struckOut reports whether a host has never passed, and has failed with several sound partners.
func (s *standing) struckOut(host string) bool {
	var partners []string
	for _, run := range s.pairs[host] {
		if s.fails(run) && s.sound[run.partner(host)] {
			partners = append(partners, run.partner(host))
		}
	}
	return !s.sound[host] && len(partners) >= strikes && slices.Min(partners) != slices.Max(partners)
}

// shared reports whether too many hosts fail for the cause to be each one's own.
func (s *standing) shared() bool {
	n := len(list.Filter(s.Hosts, s.suspect))
	return 2*n > len(s.Hosts) || n >= 3 && 3*n > len(s.Hosts)
}

// Next returns the sets of hosts to measure at once in the next round, or none
// when the verdicts are settled. Give their runs to [Fabric.Add].
func (f *Fabric) Next() [][]string {
	s := f.standing()
	sound := list.Filter(s.Hosts, func(host string) bool { return s.sound[host] })
	if len(s.together) == 0 && s.rounds < pairRounds && (len(sound) > 0 || s.rounds < hopelessRounds) {
		if pairs := s.nextPairs(); len(pairs) > 0 {
			return pairs
		}
	}
	if len(sound) <= 2 || s.shared() || len(s.together) >= togetherTries || slices.ContainsFunc(s.together, s.passes) {
		return nil
	}
	return [][]string{sound}
}

// Add takes the runs of one round.
func (f *Fabric) Add(runs []Run) {
	round := 1
	if len(f.Runs) > 0 {
		round += f.Runs[len(f.Runs)-1].Round
	}
	for _, run := range runs {
		run.Round = round
		f.Runs = append(f.Runs, run)
	}
}

// nextPairs gives each host that is in doubt a partner, first those that have run least.
func (s *standing) nextPairs() (pairs [][]string) {
	doubtful := list.Filter(s.Hosts, s.doubtful)
	slices.SortStableFunc(doubtful, func(a, b string) int { return cmp.Compare(len(s.pairs[a]), len(s.pairs[b])) })
	free := list.Filter(s.Hosts, func(host string) bool { return !s.struckOut(host) })
	for _, host := range doubtful {
		i := slices.Index(free, host)
		if i < 0 || len(free) < 2 {
			continue
		}
		free = slices.Delete(free, i, i+1)
		partner := slices.MinFunc(free, func(a, b string) int { return cmp.Compare(s.rank(host, a), s.rank(host, b)) })
		free = slices.DeleteFunc(free, func(other string) bool { return other == partner })
		pairs = append(pairs, []string{host, partner})
	}
	return pairs
}

func (s *standing) doubtful(host string) bool {
	if !s.sound[host] {
		return !s.struckOut(host)
	}
	untried := func(other string) bool { return other != host && !s.tried(host, other) && !s.struckOut(other) }
	return len(s.Hosts) <= fewHosts && slices.ContainsFunc(s.Hosts, untried)
}

func (s *standing) tried(host, partner string) bool {
	return slices.ContainsFunc(s.pairs[host], func(run Run) bool { return run.partner(host) == partner })
}

// rank is lowest for a new partner, and among those for a sound one.
func (s *standing) rank(host, partner string) int {
	var rank int
	if s.tried(host, partner) {
		rank += 2
	}
	if !s.sound[partner] {
		rank++
	}
	return rank
}
