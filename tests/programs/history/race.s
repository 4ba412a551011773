; A lost update: `deposit` is not atomic. The timer is off, so a plain run does not show it.
.proc main
        sei
        lda #$7f
        sta $dc0d
        lda $dc0d
        lda #<irq
        sta $0314
        lda #>irq
        sta $0315
        cli
begin:  jsr deposit
done:   jmp done
.endproc

.proc deposit
lock:   nop
        lda balance
        clc
        adc #10
        sta balance ; RACE
        cli
        rts
.endproc

.proc irq
        inc balance
        inc interest
        jmp $ea81
.endproc

        .data
balance:  .byte 0
interest: .byte 0
